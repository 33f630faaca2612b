"""Imports a file. All of it is read and checked before the store is locked."""

import asyncio
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from deskhand.documents.cells import Formatted
from deskhand.errors import DeskhandError, InvalidArguments, InvalidFile
from deskhand.ids import optional_id
from deskhand.records import Records
from deskhand.records.bulk import BulkCounts, BulkRow, refusal_at
from deskhand.records.names import stored_key
from deskhand.records.records import Ttl
from deskhand.records.results import expiry
from deskhand.records.values import encode_value
from deskhand.transfer import keys, layout, spool
from deskhand.transfer.column_types import Converter, peek
from deskhand.transfer.options import Choices, Reading
from deskhand.transfer.source import (
    ImportSource,
    SourceRow,
    check_column,
    find_column,
    format_count,
)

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
    key: str | None = None
    """The keys were taken from this column."""
    reading: Reading = field(default_factory=Reading)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"expires_at": self.expires_at and self.expires_at.isoformat()}


async def import_file(
    records: Records,
    collection: str,
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    customer_column: str | None = None,
    ttl: Ttl = None,
    name: str | None = None,
    dry_run: bool = False,
    on_progress: OnProgress | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    types: Mapping[str, str] | None = None,
    guess_types: bool = False,
    locale: str | None = None,
    skip_hidden: bool = False,
    keep_totals: bool = False,
) -> Imported:
    """Set a record for each row, or refuse the file and change nothing.

    Without `key`, the column of the collection's last import holds the keys. `name` is the user's
    name for the file, where `path` is a temporary one. `Choices` describes the other options.
    """
    from deskhand.transfer.opening import new_source, open_source

    bulk = records.bulk_set(collection, ttl=ttl)
    choices = Choices(
        *(key, encoding, delimiter, sheet, header_row, types or {}, guess_types),
        *(locale, skip_hidden, keep_totals),
    )
    source = await new_source(choices, records, collection)
    with TemporaryFile() as checked:
        async with open_source(Path(path), name, source):
            key, entries = await asyncio.to_thread(_entries, source, customer_column)
            total = await asyncio.to_thread(spool.write, checked, entries, lambda e: len(e.value))
        await keys.warn_of_duplicates(source)
        counts = await bulk.run(
            _batches_with_progress(checked, total, on_progress), dry_run=dry_run
        )
    if total and not dry_run and key not in (layout.KEY, source.target.key_column):
        await records.remember_key_column(collection, key)
    note_expired(source, counts.expired)
    notes = [*source.notes, *(_notes(counts) if total else ["The file has no rows."])]
    tally = (counts.created, counts.replaced, counts.unchanged)
    return Imported(*tally, expiry(counts.first_expiry), notes, key, source.reading)


def _entries(source: ImportSource, customer_column: str | None) -> tuple[str, Iterator[BulkRow]]:
    """Return the key's column, and the rows to save."""
    columns, sample = peek(source)
    is_export = layout.is_export(columns)
    key = source.choices.key or (layout.KEY if is_export else source.key)
    if key is None:
        likely = keys.likely_key(columns, sample, source)
        raise InvalidArguments(
            f"Name the column that holds each record's key. It may be {likely!r:.80}."
            if likely
            else "Name the column that holds each record's key."
        )
    if source.columns and not is_export:
        key = check_column(key, source.columns)
    if source.columns and customer_column is not None:
        check_column(customer_column, source.columns)
    source.notes += keys.notes(key, sample, source)
    source.reformatted_keys = keys.reformatted(key, sample)
    converter = Converter(source, columns, sample, key)
    return key, _bulk_rows(source, converter, key, customer_column)


def _bulk_rows(
    source: ImportSource, converter: Converter, key: str, customer_column: str | None
) -> Iterator[BulkRow]:
    seen: dict[str, tuple[str, int]] = {}
    repeats, has_customers = 0, False
    for row in source.rows:
        try:
            entry = _bulk_row(row, source, converter, key, customer_column)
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
    source.notes += converter.notes()
    note_repeats(source, repeats)


def note_repeats(source: ImportSource, rows: int) -> None:
    source.leave_out(rows, f"Left out as a repeat of an earlier row: {format_count(rows, 'row')}.")


def note_expired(source: ImportSource, rows: int) -> None:
    source.leave_out(
        rows,
        f"Left out as expired since the export: {format_count(rows, 'row')}. "
        "To bring them back, import with a TTL.",
    )


def _bulk_row(
    row: SourceRow,
    source: ImportSource,
    converter: Converter,
    key_column: str,
    customer_column: str | None,
) -> BulkRow:
    exported = layout.restore(row.cells, source.format)
    own = exported or layout.ExportedRecord(None, row.cells, None, None)
    fields = own.value if isinstance(own.value, dict) else {}

    def named_in(column: str | None) -> str | None:
        return (
            None if column is None or (exported and layout.is_own(column)) else _id(fields, column)
        )

    # The column that was asked for goes first, and an export's own fills the gaps.
    key = named_in(key_column) or _id_text(layout.KEY, own.key)
    if key is None:
        check_column(key_column, list(row.cells))
        raise InvalidFile(f"Its key, {key_column!r}, is empty. Fill it in, or remove the row.")
    customer = named_in(customer_column) or _id_text(layout.CUSTOMER, own.customer)
    # The key is the cell before its conversion, so that declaring a type changes no key.
    key, customer = stored_key(key, source.target.rules.key_case), optional_id("customer", customer)
    value = converter.convert(row.place, fields) if fields else own.value
    return BulkRow(row.place, key, encode_value(value), customer, own.expires_at)


def _id(fields: dict[str, Any], column: str) -> str | None:
    found = column if column in fields else find_column(column, fields)
    text = None if found is None else _id_text(found, fields[found])
    return text and text.strip()


def _id_text(column: str, cell: Any) -> str | None:
    if isinstance(cell, Formatted):
        cell = cell.as_json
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
    if counts.renewed:
        yield f"Unchanged but for a new expiry: {format_count(counts.renewed, 'record')}."
    if counts.last_expiry == math.inf > counts.first_expiry:
        yield "The records differ in their expiry, and some never expire."
    elif counts.last_expiry > counts.first_expiry + 60:
        last = expiry(counts.last_expiry)
        yield f"The records differ in their expiry. The last one's is {last:%Y-%m-%d %H:%M} UTC."
