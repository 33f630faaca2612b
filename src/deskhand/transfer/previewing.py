"""Shows how a file would be read, before it is imported."""

import asyncio
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deskhand.records import Records
from deskhand.transfer import keys, layout
from deskhand.transfer.column_types import MOST_COLUMNS, Converter, peek
from deskhand.transfer.importing import note_expired, note_repeats
from deskhand.transfer.options import Choices, Reading
from deskhand.transfer.source import ImportSource, check_column


@dataclass(frozen=True)
class Preview:
    format: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """These are the first few, with their columns' types. A row may lack some of the columns."""
    total: int
    key: str | None
    """This column was asked for, held the last import's keys, or looks most like a key."""
    notes: list[str]
    reading: Reading = field(default_factory=Reading)


async def preview(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    rows: int = 10,
    records: Records | None = None,
    collection: str | None = None,
    key: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    types: Mapping[str, str] | None = None,
    guess_types: bool = False,
    locale: str | None = None,
    skip_hidden: bool = False,
    keep_totals: bool = False,
) -> Preview:
    """Read a file as `import_file` would, with the same options.

    With `records` and `collection`, the project's locale and the collection's rules count too.
    """
    from deskhand.transfer.opening import new_source

    choices = Choices(
        *(key, encoding, delimiter, sheet, header_row, types or {}, guess_types),
        *(locale, skip_hidden, keep_totals),
    )
    seen = await examine(Path(path), name, await new_source(choices, records, collection), rows)
    if key and seen.columns:
        check_column(key, seen.columns)
    return seen


async def examine(
    path: Path, name: str | None, source: ImportSource, rows: int, *, has_ttl: bool = False
) -> Preview:
    """If this fails, the source still tells how far the reading got."""
    from deskhand.transfer.opening import open_source

    async with open_source(path, name, source):
        seen = await asyncio.to_thread(_summarize, source, rows, has_ttl)
    await keys.warn_of_duplicates(source)
    return replace(seen, notes=source.notes)


def _summarize(source: ImportSource, shown: int, has_ttl: bool) -> Preview:
    sampled, sample = peek(source)
    key, is_export = keys.likely_key(sampled, sample, source), layout.is_export(sampled)
    if key:
        source.notes += keys.notes(key, sample, source)
        source.reformatted_keys = keys.reformatted(key, sample)
    converter, columns = Converter(source, sampled, sample, key), dict.fromkeys(sampled)
    first: list[dict[str, Any]] = []
    distinct: set[int] = set()
    total, expired, now = 0, 0, time.time()
    for place, cells in source.rows:
        total += 1
        if len(columns) < MOST_COLUMNS and not cells.keys() <= columns.keys():
            columns |= dict.fromkeys(cells)
        value = converter.convert(place, cells)
        if (content := hash(repr(value))) not in distinct:
            distinct.add(content)
            expired += is_export and not has_ttl and layout.has_expired(cells, now)
        if total <= shown:
            first.append(value)
    source.notes += converter.notes()
    note_repeats(source, total - len(distinct))
    note_expired(source, expired)
    if is_export:
        source.notes.append("This is an export: records keep their types, customer and expiry.")
    return Preview(source.format, list(columns), first, total, key, source.notes, source.reading)
