"""Conditions and ordering on the fields of values.

They are judged here and not in SQL, because the engines' JSON functions disagree on long
integers, mixed types and NUL.
"""

import base64
import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from deskhand.db import Row
from deskhand.errors import InvalidArguments, suggestion
from deskhand.ids import CONTROL_CHARACTER
from deskhand.records.values import decode_value, encode_value

_MISSING: Any = object()
_NUMERIC_TEXT = re.compile(r"[-+$€£฿₽]? ?(\d{1,30}(\.\d{1,30})?) ?[$€£฿₽]?")


def _field(value: Any, path: str) -> Any:
    """`a.b` goes into objects and `a.0` into lists, unless a field has just that name."""
    if not path:
        return value
    if isinstance(value, dict) and path in value:
        return value[path]
    name, _, rest = path.partition(".")
    if isinstance(value, dict) and name in value:
        return _field(value[name], rest)
    if isinstance(value, list) and name.isdecimal() and len(name) < 9 and int(name) < len(value):
        return _field(value[int(name)], rest)
    return _MISSING


def _as_number(found: Any) -> Any:
    """Return text such as `0042` or `$12.50` as its number, and anything else as it is."""
    if not (isinstance(found, str) and (match := _NUMERIC_TEXT.fullmatch(found))):
        return found
    number = float(match[1]) if match[2] else int(match[1])
    return -number if found[0] == "-" else number


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _equal(left: Any, right: Any) -> bool:
    """Compare as JSON does, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def test(found: Any, wanted: Any) -> bool:
        alike = _is_number(found) if _is_number(wanted) else isinstance(found, str)
        return alike and compare(found, wanted)

    return test


def _contains(found: Any, wanted: Any) -> bool:
    if isinstance(found, list):
        return any(_equal(item, wanted) for item in found)
    return isinstance(found, str) and isinstance(wanted, str) and wanted in found


_COMPARABLE = ((int, float, str), "a number or text")
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ne": lambda found, wanted: not _equal(found, wanted),
    "lt": _ordered(operator.lt),
    "lte": _ordered(operator.le),
    "gt": _ordered(operator.gt),
    "gte": _ordered(operator.ge),
    "in": lambda found, wanted: any(_equal(found, item) for item in wanted),
    "contains": _contains,
    "starts_with": _ordered(str.startswith),
    "exists": lambda found, wanted: (found is not _MISSING) == wanted,
}
_OPERANDS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("lt", "lte", "gt", "gte"), _COMPARABLE),
    "in": ((list,), "a list"),
    "starts_with": ((str,), "text"),
    "exists": ((bool,), "true or false"),
}


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Any = True


ConditionLike = Condition | Mapping[str, Any] | tuple[str, str] | tuple[str, str, Any]


def _checked(given: ConditionLike) -> Condition:
    try:
        if not isinstance(given, Condition):
            given = Condition(**given) if isinstance(given, Mapping) else Condition(*given)
        if not (isinstance(given.field, str) and isinstance(given.op, str)):
            raise TypeError
    except TypeError:
        raise InvalidArguments(
            f"{given!r:.80} is not a condition. Give a field, an op and a value."
        ) from None
    if given.op not in _TESTS:
        raise InvalidArguments(f"{given.op!r} is not an op. {suggestion(given.op, _TESTS)}")
    value = decode_value(encode_value(given.value))
    if given.op in _OPERANDS and type(value) not in _OPERANDS[given.op][0]:
        raise InvalidArguments(f"{given.op!r} takes {_OPERANDS[given.op][1]}, not {value!r:.80}.")
    return Condition(given.field, given.op, value)


class Filter:
    def __init__(
        self, where: Iterable[ConditionLike], match: str, numeric_text: bool = False
    ) -> None:
        if match not in ("all", "any"):
            raise InvalidArguments(f"'match' is all or any, not {match!r:.80}.")
        if isinstance(where, str | Mapping) or not isinstance(where, Iterable):
            raise InvalidArguments(
                f"'where' is a list of conditions, like [('total', 'gt', 5)], not {where!r:.80}."
            )
        self.conditions = [_checked(given) for given in where]
        self.numeric_text = numeric_text
        self._needs_all = match == "all" or len(self.conditions) < 2
        # Text that must be in a value is in its JSON too, which gives a quick no without parsing.
        self._required_texts = [
            encode_value(c.value)[1:-1]
            for c in self.conditions
            if self._needs_all
            and c.op in ("eq", "contains", "starts_with")
            and isinstance(c.value, str)
        ]

    def among(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Return the rows that match. Each ends with a value's JSON."""
        if not self.conditions:
            return rows
        for text in self._required_texts:
            rows = [row for row in rows if text in row[-1]]
        return [row for row in rows if self._accepts(decode_value(row[-1]))]

    def _accepts(self, value: Any) -> bool:
        results = (self._holds(each, _field(value, each.field)) for each in self.conditions)
        return all(results) if self._needs_all else any(results)

    def _holds(self, condition: Condition, found: Any) -> bool:
        if self.numeric_text and _is_number(condition.value):
            found = _as_number(found)
        return _TESTS[condition.op](found, condition.value)


class Position(NamedTuple):
    """Where a record stands in an order."""

    rank: int
    """It is the rank of the field's type."""
    field: Any
    key: str


_RANKS = {int: 1, float: 1, str: 2, bool: 3}


def by_key(key: str) -> Position:
    return Position(0, 0, key)


def by_field(key: str, value: Any, path: str, descending: bool, numeric_text: bool) -> Position:
    found = _as_number(_field(value, path)) if numeric_text else _field(value, path)
    if rank := _RANKS.get(type(found)):
        return Position(rank, found, key)
    # What cannot be compared comes last in either direction.
    return Position(0 if descending else 4, 0, key)


def to_cursor(at: Position) -> str:
    return base64.urlsafe_b64encode(json.dumps(at).encode()).decode()


def from_cursor(cursor: str) -> Position:
    try:
        rank, found, key = json.loads(base64.urlsafe_b64decode(cursor))
        fits = isinstance(found, str if rank == _RANKS[str] else (int, float))
        if type(rank) is int and fits and not CONTROL_CHARACTER.search(key):
            return Position(rank, found, key)
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidArguments("This is not a cursor. Pass the one that the last page gave.")
