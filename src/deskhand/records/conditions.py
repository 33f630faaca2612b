"""Conditions on the fields of values.

They are judged here and not in SQL, because the engines' JSON functions disagree on long
integers, mixed types and NUL. An index only tells which records are worth judging.
"""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from deskhand.errors import InvalidArguments, suggestion
from deskhand.records.fields import (
    MISSING,
    READABLE,
    UNREADABLE,
    Field,
    Interval,
    is_empty,
    is_number,
)
from deskhand.records.values import decode_value, encode_value
from deskhand.records.words import has_words, words_of
from deskhand.text.typed import read_number

CellTest = Callable[[Any], bool]

ORDERING_OPS = ("lt", "lte", "gt", "gte")
EQUALITY_OPS = ("eq", "ne", "in")

_LOCAL_DATE = re.compile(r"\s*\d\d?([./-])\d\d?\1\d{2,4}\b")
_LIKE_A_NUMBER = re.compile(r"\s*[-+]?[$€£฿₽]? ?\d[\d\s.,]{0,40}(?:[$€£฿₽]|руб\.?|บาท)?\s*")


def _equal(left: Any, right: Any) -> bool:
    """Compare as JSON does, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def test(found: Any, wanted: Any) -> bool:
        alike = is_number(found) if is_number(wanted) else isinstance(found, str)
        return alike and compare(found, wanted)

    return test


def _contains(found: Any, wanted: Any) -> bool:
    if isinstance(found, list):
        return any(_equal(item, wanted) for item in found)
    return isinstance(found, str) and isinstance(wanted, str) and wanted in found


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
    "matches": has_words,
    "exists": lambda found, wanted: (found is not MISSING) == wanted,
}
_OPERANDS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(ORDERING_OPS, ((int, float, str), "a number or text")),
    "in": ((list,), "a list"),
    "starts_with": ((str,), "text"),
    "matches": ((int, float, str), "words"),
    "exists": ((bool,), "true or false"),
}


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Any = True

    @property
    def operands(self) -> list[Any]:
        return list(self.value) if self.op == "in" else [self.value]


ConditionLike = Condition | Mapping[str, Any] | tuple[str, str] | tuple[str, str, Any]


def checked_condition(given: ConditionLike) -> Condition:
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


def plain_test(condition: Condition) -> CellTest:
    """Return a test that takes the cell as the JSON that it is."""
    test = _TESTS[condition.op]
    wanted = words_of(condition.value) if condition.op == "matches" else condition.value
    return lambda cell: test(cell, wanted)


def typed_test(condition: Condition, field: Field) -> CellTest:
    """Return a test that reads the cell and the operand as the field's type."""
    if condition.op in ORDERING_OPS:
        allowed = ordering_interval(condition, field)
        return lambda cell: allowed.holds(field.entry(cell))
    wanted = [(operand, field.interval(operand)) for operand in condition.operands]

    def test(cell: Any) -> bool:
        entry = field.entry(cell)
        alike = [operand for operand, interval in wanted if interval.holds(entry)]
        if entry[0] != READABLE:
            alike = [operand for operand in alike if _equal(cell, operand)]
        elif field.type == "text":
            alike = [operand for operand in alike if str(cell) == str(operand)]
        return bool(alike) != (condition.op == "ne")

    return test


def ordering_interval(condition: Condition, field: Field) -> Interval:
    first, past = field.interval(condition.value)
    if first[0] != READABLE:
        example = {"number": "1250.5", "date": "2026-05-11", "text": "tea"}[field.type]
        raise InvalidArguments(
            f"{field.path!r} is a {field.type} field, and {condition.value!r:.80} cannot be read "
            f"as one. Write it like {example}."
        )
    return {
        "lt": Interval(READABLE, first),
        "lte": Interval(READABLE, past),
        "gt": Interval(past, UNREADABLE),
        "gte": Interval(first, UNREADABLE),
    }[condition.op]


def is_missorted(cell: Any) -> bool:
    """Say whether this is a number or a date that, being text, would be sorted by its letters."""
    return isinstance(cell, str) and bool(_LIKE_A_NUMBER.fullmatch(cell) or _LOCAL_DATE.match(cell))


def misreading(condition: Condition, locale: str) -> CellTest | None:
    """Return a test for the cells that a condition on an undeclared field cannot judge."""
    wanted = condition.value
    if condition.op in EQUALITY_OPS and any(map(is_number, condition.operands)):
        # A caller who also gives the text has thought of such cells.
        return is_missorted if all(map(is_number, condition.operands)) else None
    if condition.op not in ORDERING_OPS:
        return None
    if is_number(wanted):
        return lambda cell: not (is_number(cell) or is_empty(cell))
    wanted_number = read_number(wanted, locale)

    def test(cell: Any) -> bool:
        if is_empty(cell):
            return False
        if not isinstance(cell, str) or _LOCAL_DATE.match(cell) or _LOCAL_DATE.match(wanted):
            return True
        if wanted_number is None or (number := read_number(cell, locale)) is None:
            return False
        return (number < wanted_number) != (cell < str(wanted))

    return test
