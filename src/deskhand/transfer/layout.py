"""Lays a record out as a row for export, and gets the same record back on import.

Beside the value's fields a row has columns of its own, whose names start with `_`. A value that
cannot be spread over columns stands whole in `_value`.
"""

import json
import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from deskhand.documents.cells import cell_text
from deskhand.errors import InvalidFile, InvalidJson
from deskhand.records import Record, parse_json
from deskhand.transfer.formulas import unescape

KEY, VALUE, CUSTOMER, EXPIRES_AT, TYPES = "_key", "_value", "_customer", "_expires_at", "_types"
_MARKS = (KEY, CUSTOMER, EXPIRES_AT, TYPES)
_OWN_COLUMN = re.compile(rf"{'|'.join(_MARKS)}|{VALUE}(_[0-9]+)?")
# XML or a spreadsheet would not give these characters back as they were.
_FRAGILE = re.compile("[\x00-\x08\x0b-\x1f\ufeff\ufffe\uffff]")
_NAME_CHARS = 255
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ExportedRecord(NamedTuple):
    key: Any
    value: Any
    customer: Any
    expires_at: float | None


class JsonCell(str):
    """Marks a cell that holds JSON text."""

    __slots__ = ()


def is_export(columns: Collection[str]) -> bool:
    """One such name alone may be another program's."""
    return sum(name in columns for name in _MARKS) > 1


@lru_cache(maxsize=4096)
def is_own(column: str) -> bool:
    return bool(_OWN_COLUMN.fullmatch(column))


def value_column(part: int) -> str:
    """A value too long for one cell goes on in `_value_2` and further."""
    return f"{VALUE}_{part + 1}" if part else VALUE


def as_object(record: Record) -> dict[str, Any]:
    value = record.value
    spreads = isinstance(value, dict) and not any(map(is_own, value))
    return _row(record, value if spreads else {VALUE: value})


def as_cells(record: Record, *, spread: bool = True) -> dict[str, str]:
    value = record.value
    if spread and isinstance(value, dict) and all(map(_can_head_a_column, value)):
        cells = {name: _cell(field) for name, field in value.items()}
        types = types_of(cells)
    else:
        cells = {VALUE: _cell(value)}
        types = _type(cells[VALUE])
    return _row(record, cells) | {CUSTOMER: record.customer or "", TYPES: types}


def types_of(cells: Mapping[str, str]) -> str:
    """List the fields in their order, and whether each is text or JSON. Where `_types` is empty,
    every column is a field of text."""
    return _to_json({name: _type(cell) for name, cell in cells.items()})


def _row(record: Record, fields: dict[str, Any]) -> dict[str, Any]:
    expires_at = record.expires_at.isoformat() if record.expires_at else "never"
    return {KEY: record.key, **fields, CUSTOMER: record.customer, EXPIRES_AT: expires_at}


@lru_cache(maxsize=4096)
def _can_head_a_column(name: str) -> bool:
    is_plain = name == name.strip() and name.isprintable()
    return is_plain and 0 < len(name) <= _NAME_CHARS and not is_own(name)


def _cell(value: Any) -> str:
    if isinstance(value, str) and not _FRAGILE.search(value):
        return value
    return JsonCell(_FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", _to_json(value)))


def _type(cell: str) -> str:
    return "json" if isinstance(cell, JsonCell) else "text"


def from_object(row: Mapping[str, Any]) -> ExportedRecord:
    fields = {name: field for name, field in row.items() if not is_own(name)}
    return _restored(row, row.get(VALUE, fields))


def from_cells(given: Mapping[str, Any]) -> ExportedRecord:
    """The row may have been edited: a cell filled or emptied, a column added or taken away."""
    row = {unescape(n): unescape(c) if isinstance(c, str) else c for n, c in given.items()}
    fields = {name: cell for name, cell in row.items() if not is_own(name)}
    types = _types(cell_text(row.get(TYPES, "")))
    if isinstance(types, str):
        parts = [cell_text(row.get(VALUE, ""))]
        while value_column(len(parts)) in row:
            parts.append(cell_text(row[value_column(len(parts))]))
        return _restored(row, _typed(VALUE, "".join(parts), types))
    if types is None:
        return _restored(row, fields)
    value = {
        name: _typed(name, cell_text(fields[name]), kind)
        for name, kind in types.items()
        if name in fields and (kind == "text" or fields[name] != "")
    }
    added = {name: cell for name, cell in fields.items() if name not in types and cell != ""}
    return _restored(row, value | added)


@lru_cache(maxsize=256)
def _types(cell: str) -> dict[str, Any] | str | None:
    if cell in ("", "text", "json"):
        return cell or None
    if isinstance(types := _typed(TYPES, cell, "json"), dict):
        return types
    raise InvalidFile(f"{TYPES!r} is not as it was exported. Empty that cell.")


def _typed(column: str, cell: str, kind: str) -> Any:
    if kind == "text":
        return cell
    try:
        # A spreadsheet saves these two in capitals.
        return parse_json(cell.lower() if cell in ("TRUE", "FALSE") else cell)
    except InvalidJson:
        raise InvalidFile(
            f"{column!r} was exported as a number or other JSON, which {cell!r:.80} is not. "
            "Write a number like 1234.5, and text in double quotes."
        ) from None


def _restored(row: Mapping[str, Any], value: Any) -> ExportedRecord:
    return ExportedRecord(row.get(KEY), value, row.get(CUSTOMER), _expiry(row.get(EXPIRES_AT)))


def _expiry(cell: Any) -> float | None:
    text = "" if cell is None else cell_text(cell).strip()
    if text.lower() in ("", "never"):
        return math.inf if text else None
    try:
        when = datetime.fromisoformat(text)
        when = when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidFile(
            f"{text!r:.80} in {EXPIRES_AT!r} is not a time. Write it like 2030-01-31, or never."
        ) from None
    return math.inf if when.year == datetime.max.year else when.timestamp()


def restore(cells: dict[str, Any], format: str) -> ExportedRecord | None:
    """Return the exported record, or None for a row that no export wrote."""
    if not is_export(cells):
        return None
    return from_object(cells) if format in ("json", "jsonl") else from_cells(cells)


def has_expired(row: Mapping[str, Any], now: float) -> bool:
    """A cell that is no time is for the import to refuse, since that names the row."""
    try:
        return (when := _expiry(row.get(EXPIRES_AT))) is not None and when <= now
    except InvalidFile:
        return False
