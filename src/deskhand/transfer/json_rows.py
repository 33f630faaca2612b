"""Reads JSON and JSON Lines one object at a time."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from deskhand.errors import InvalidFile
from deskhand.transfer import layout
from deskhand.transfer.source import ImportSource, SourceRow, find_column

_SPACE = re.compile(r"[\s\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(twice, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"An object has the field {twice!r:.80} twice")
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode


def read(text: str, source: ImportSource) -> None:
    is_array = text.startswith("[", _skip(text, 0))
    source.format = "json" if is_array else "jsonl"
    values = _items(text) if is_array else _lines(text, source)
    source.rows = (_row(place, value) for place, value in values)


def _row(place: str, value: Any) -> SourceRow:
    if not isinstance(value, dict):
        raise InvalidFile(f'{place} is not an object. Write each record like {{"id": "1001"}}.')
    return SourceRow(place, value)


def _items(text: str) -> Iterator[tuple[str, Any]]:
    at, number = _skip(text, _skip(text, 0) + 1), 0
    while not text.startswith("]", at):
        value, at = _value(text, at)
        number += 1
        yield f"Row {number}", value
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith("]", at):
            raise _not_json(text, at, "Expecting ',' or ']'")
    if (at := _skip(text, at + 1)) < len(text):
        raise _not_json(text, at, "There is more after the end of the list")


def _lines(text: str, source: ImportSource) -> Iterator[tuple[str, Any]]:
    first = at = _skip(text, 0)
    line = 1 + text.count("\n", 0, at)
    while at < len(text):
        value, end = _value(text, at)
        if at == first and end == len(text) and (name := _wrapped_list(value, source.key)):
            source.format = "json"
            source.notes.append(f"The rows were taken from the list {name!r:.80}.")
            yield from ((f"Row {number}", item) for number, item in enumerate(value[name], 1))
            return
        yield f"Line {line}", value
        line, at = line + text.count("\n", at, end), end


def _wrapped_list(value: Any, key: str | None) -> str | None:
    """Name the list of rows in an API's answer, such as `{"orders": […], "total": 2}`."""
    if not isinstance(value, dict) or layout.is_export(value) or find_column(key or "id", value):
        return None
    lists = [
        name
        for name, items in value.items()
        if isinstance(items, list) and items and isinstance(items[0], dict)
    ]
    return lists[0] if len(lists) == 1 else None


def _value(text: str, at: int) -> tuple[Any, int]:
    try:
        value, end = _decode(text, at)
    except json.JSONDecodeError as error:
        raise _not_json(text, error.pos, error.msg.removesuffix(" at")) from None
    except ValueError as error:
        raise _not_json(text, at, str(error).partition(";")[0]) from None
    except RecursionError:
        raise _not_json(text, at, "It is nested too deeply") from None
    return value, _skip(text, end)


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _not_json(text: str, at: int, cause: str) -> InvalidFile:
    where = json.JSONDecodeError(cause, text, min(at, len(text.rstrip())))
    return InvalidFile(
        f"Line {where.lineno} is not valid JSON at character {where.colno}: {cause}. Correct it."
    )
