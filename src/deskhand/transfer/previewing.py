"""Shows what a file holds before it is imported."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deskhand import limits
from deskhand.transfer import layout
from deskhand.transfer.source import ImportSource, normalize_name
from deskhand.transfer.table import KEY_NAMES

_JUDGED_ROWS = 1000
_MOST_COLUMNS = 1000


@dataclass(frozen=True)
class Preview:
    format: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """These are the first few, as the file has them. A row of JSON may lack some of the columns."""
    total: int
    key: str | None
    """This column looks most like a key."""
    notes: list[str]


async def preview(
    path: str | os.PathLike[str], *, name: str | None = None, rows: int = 10
) -> Preview:
    """`name` is the user's name for the file, where `path` is a temporary one."""
    from deskhand.transfer.opening import open_source

    source = ImportSource()
    async with open_source(Path(path), name, source):
        return await asyncio.to_thread(_summarize, source, rows)


def _summarize(source: ImportSource, shown: int) -> Preview:
    columns, total = dict.fromkeys(source.columns), 0
    first: list[dict[str, Any]] = []
    for _, cells in source.rows:
        total += 1
        if len(columns) < _MOST_COLUMNS and not cells.keys() <= columns.keys():
            columns |= dict.fromkeys(cells)
        if total <= max(shown, _JUDGED_ROWS):
            first.append(cells)
    if layout.is_export(columns):
        source.notes.append("This is an export: records keep their types, customer and expiry.")
    key = _likely_key(list(columns), first)
    return Preview(source.format, list(columns), first[:shown], total, key, source.notes)


def _likely_key(columns: list[str], rows: list[dict[str, Any]]) -> str | None:
    if layout.is_export(columns) and layout.KEY in columns:
        return layout.KEY
    # An import leaves out a row that only repeats another.
    rows = list({repr(row): row for row in rows}.values())
    fitting = (name for name in sorted(columns, key=_key_rank) if _is_unique(name, rows))
    return next(fitting, None)


def _key_rank(column: str) -> int:
    if normalize_name(column) in KEY_NAMES:
        return 0
    return 2 if column.startswith("column ") else 1


def _is_unique(column: str, rows: list[dict[str, Any]]) -> bool:
    cells = [row.get(column) for row in rows]
    keys = {str(cell).strip() for cell in cells if type(cell) in (str, int)}
    return len(keys) == len(rows) and all(0 < len(key) <= limits.KEY_BYTES for key in keys)
