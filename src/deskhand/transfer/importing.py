"""Imports a file. All of it is read and checked before the store is locked."""

import asyncio
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from deskhand.errors import DeskhandError, InvalidFile, suggestion
from deskhand.ids import optional_id
from deskhand.records import Records
from deskhand.records.bulk import BulkCounts, BulkRow, refusal_at
from deskhand.records.names import stored_key
from deskhand.records.records import Ttl
from deskhand.records.results import expiry
from deskhand.records.values import encode_value
from deskhand.transfer import layout, spool
from deskhand.transfer.source import ImportSource, SourceRow, find_column, format_count

OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class Imported:
    created: int
    replaced: int
    unchanged: int
    """These had the file's value and customer already."""
    expires_at: datetime | None
    """The first of the file's records expires then. It is None if none ever does."""
    notes: list[str]


async def import_file(
    records: Records,
    collection: str,
    path: str | os.PathLike[str],
    *,
    key: str,
    customer_column: str | None = None,
    ttl: Ttl = None,
    name: str | None = None,
    dry_run: bool = False,
    on_progress: OnProgress | None = None,
) -> Imported:
    """Set a record for each row, or refuse the file and change nothing.

    `name` is the user's name for the file, where `path` is a temporary one.
    """
    from deskhand.transfer.opening import open_source

    bulk = records.bulk_set(collection, ttl=ttl)
    rules = (await records.settings()).rules(bulk.collection)
    source = ImportSource(key, await _known_fields(records, collection, rules.value_schema or {}))
    with TemporaryFile() as checked:
        async with open_source(Path(path), name, source):
            entries = _bulk_rows(source, key, customer_column, rules.key_case)
            total = await asyncio.to_thread(spool.write, checked, entries, lambda e: len(e.value))
        counts = await bulk.run(
            _batches_with_progress(checked, total, on_progress), dry_run=dry_run
        )
    notes = [*source.notes, *(_notes(counts) if total else ["The file has no rows."])]
    return Imported(
        counts.created, counts.replaced, counts.unchanged, expiry(counts.first_expiry), notes
    )


async def _known_fields(records: Records, collection: str, schema: dict[str, Any]) -> list[str]:
    values = [record.value for record in (await records.query(collection, limit=20)).records]
    in_use = [name for value in values if isinstance(value, dict) for name in value]
    return list(
        dict.fromkeys([*schema.get("properties", ()), *schema.get("required", ()), *in_use])
    )


def _bulk_rows(
    source: ImportSource, key: str, customer_column: str | None, key_case: str | None
) -> Iterator[BulkRow]:
    if source.columns and not layout.is_export(source.columns):
        _check_column(key, source.columns)
    if source.columns and customer_column is not None:
        _check_column(customer_column, source.columns)
    seen: dict[str, tuple[str, int]] = {}
    repeats, has_customers = 0, False
    for row in source.rows:
        try:
            entry = _bulk_row(row, source.format, key, customer_column, key_case)
        except DeskhandError as refusal:
            raise refusal_at(row.place, refusal) from None
        has_customers |= entry.customer is not None
        content = hash((entry.value, entry.customer))
        if entry.key not in seen:
            seen[entry.key] = (row.place, content)
            yield entry
        elif seen[entry.key][1] == content:
            repeats += 1
        else:
            raise InvalidFile(
                f"{row.place} has the key {entry.key!r}, and so has {seen[entry.key][0].lower()}. "
                "Remove one of them, or take the keys from a column that has no repeats."
            )
    if seen and customer_column is not None and not has_customers:
        raise InvalidFile(f"No row has a customer in {customer_column!r}. Check that name.")
    if repeats:
        source.notes.append(
            f"Left out as a repeat of an earlier row: {format_count(repeats, 'row')}."
        )


def _check_column(name: str, columns: list[str]) -> None:
    if find_column(name, columns) is None:
        raise InvalidFile(f"There is no column {name!r}. {suggestion(name, columns[:50]):.1000}")


def _bulk_row(
    row: SourceRow, format: str, key_column: str, customer_column: str | None, key_case: str | None
) -> BulkRow:
    exported = layout.restore(row.cells, format)
    own = exported or layout.ExportedRecord(None, row.cells, None, None)
    fields = own.value if isinstance(own.value, dict) else {}

    def named_in(column: str | None) -> str | None:
        return (
            None if column is None or (exported and layout.is_own(column)) else _id(fields, column)
        )

    # The column that was asked for goes first, and an export's own fills the gaps.
    key = named_in(key_column) or _id_text(layout.KEY, own.key)
    if key is None:
        _check_column(key_column, list(row.cells))
        raise InvalidFile(f"Its key, {key_column!r}, is empty. Fill it in, or remove the row.")
    customer = named_in(customer_column) or _id_text(layout.CUSTOMER, own.customer)
    customer, value = optional_id("customer", customer), encode_value(own.value)
    return BulkRow(row.place, stored_key(key, key_case), value, customer, own.expires_at)


def _id(fields: dict[str, Any], column: str) -> str | None:
    found = column if column in fields else find_column(column, fields)
    text = None if found is None else _id_text(found, fields[found])
    return text and text.strip()


def _id_text(column: str, cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell if cell and cell.strip() else None
    if type(cell) in (int, float):
        return str(cell).removesuffix(".0")
    raise InvalidFile(f"{column!r} must be text or a number, not {cell!r:.80}. Correct it.")


def _batches_with_progress(
    file: IO[bytes], total: int, on_progress: OnProgress | None
) -> Iterator[list[BulkRow]]:
    done = 0
    for batch in spool.batches(file):
        if on_progress:
            on_progress(done, total)
        yield batch
        done += len(batch)
    if on_progress:
        on_progress(done, total)


def _notes(counts: BulkCounts) -> Iterator[str]:
    if counts.expired:
        yield (
            f"Left out as expired since the export: {format_count(counts.expired, 'row')}. "
            "To bring them back, import with a TTL."
        )
    if counts.renewed:
        yield f"Unchanged but for a new expiry: {format_count(counts.renewed, 'record')}."
    if counts.last_expiry == math.inf > counts.first_expiry:
        yield "The records differ in their expiry, and some never expire."
    elif counts.last_expiry > counts.first_expiry + 60:
        last = expiry(counts.last_expiry)
        yield f"The records differ in their expiry. The last one's is {last:%Y-%m-%d %H:%M} UTC."
