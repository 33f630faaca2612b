"""A query's conditions and order, as they apply to one collection's records, and its cursors."""

import base64
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from deskhand.config.data import DataSettings
from deskhand.db import Row
from deskhand.errors import InvalidArguments
from deskhand.ids import CONTROL_CHARACTER
from deskhand.records.conditions import (
    EQUALITY_OPS,
    ORDERING_OPS,
    CellTest,
    Condition,
    ConditionLike,
    checked_condition,
    is_missorted,
    misreading,
    plain_test,
    typed_test,
)
from deskhand.records.fields import READABLE, UNREADABLE, declared, field_at, is_number
from deskhand.records.values import decode_value, encode_value
from deskhand.text.typed import read_number

_RANKS = {int: 1, float: 1, str: 2, bool: 3}
_DECLARED_RANKS = {"number": 5, "date": 6, "text": 7}
_BELOW_READABLE = "0"


class Position(NamedTuple):
    """This is where a record stands in an order."""

    rank: int
    """It is the rank of the field's type."""
    field: Any
    key: str

    @property
    def entry(self) -> str:
        """Return the entry, where the order is by a declared field."""
        return str(self.field).removeprefix(_BELOW_READABLE)


def by_key(key: str) -> Position:
    return Position(0, 0, key)


class Query:
    def __init__(
        self,
        settings: DataSettings,
        collection: str,
        where: Iterable[ConditionLike],
        match: str,
        order_by: str | None = None,
        descending: bool = False,
        numeric_text: bool = False,
    ) -> None:
        if match not in ("all", "any"):
            raise InvalidArguments(f"'match' is all or any, not {match!r:.80}.")
        if isinstance(where, str | Mapping) or not isinstance(where, Iterable):
            raise InvalidArguments(
                f"'where' is a list of conditions, like [('total', 'gt', 5)], not {where!r:.80}."
            )
        if not isinstance(order_by, str | None):
            raise InvalidArguments(f"'order_by' is the name of a field, not {order_by!r:.80}.")
        if not isinstance(descending, bool):
            raise InvalidArguments(f"'descending' is true or false, not {descending!r:.80}.")
        self.conditions = [checked_condition(given) for given in where]
        self.needs_all = match == "all" or len(self.conditions) < 2
        self.order_by = order_by
        self.descending = descending
        self.fields = declared(settings, collection)
        self.unreadable_tests: defaultdict[str, list[CellTest]] = defaultdict(list)
        """It has each field whose cells this query may be unable to read."""
        self._locale = settings.locale
        self._numeric_text = numeric_text
        self._tests = [(each.field, self._prepare(each)) for each in self.conditions]
        if order_by in self.fields:
            self._expect_type(order_by)
        elif order_by is not None:
            self.unreadable_tests[order_by].append(lambda cell: is_missorted(self._as_number(cell)))
        # Text that must be in a value is in its JSON too, which gives a quick no without parsing.
        self._required_texts = [
            encode_value(c.value)[1:-1]
            for c in self.conditions
            if self.needs_all
            and isinstance(c.value, str)
            and c.op in ("eq", "contains", "starts_with")
            and not (c.op == "eq" and c.field in self.fields)
        ]

    def _prepare(self, condition: Condition) -> CellTest:
        path = condition.field
        if path in self.fields and condition.op in (*ORDERING_OPS, *EQUALITY_OPS):
            self._expect_type(path)
            return typed_test(condition, self.fields[path])
        test, misread = plain_test(condition), misreading(condition, self._locale)
        if self._numeric_text and is_number(condition.value) and condition.op != "matches":
            if misread:
                self.unreadable_tests[path].append(lambda cell: misread(self._as_number(cell)))
            return lambda cell: test(self._as_number(cell))
        if misread:
            self.unreadable_tests[path].append(misread)
        return test

    def _expect_type(self, path: str) -> None:
        self.unreadable_tests[path] = [lambda cell: self.fields[path].entry(cell) == UNREADABLE]

    def _as_number(self, cell: Any) -> Any:
        if not (self._numeric_text and isinstance(cell, str)):
            return cell
        return cell if (number := read_number(cell, self._locale)) is None else number

    def among(self, rows: Sequence[Row], unreadable: Counter[str]) -> list[tuple[Row, Any]]:
        """Return the rows that match, each with its value, whose JSON is what a row ends with."""
        for text in self._required_texts:
            rows = [row for row in rows if text in row[-1]]
        values = [decode_value(row[-1]) for row in rows]
        unreadable += self.unreadable_among(values)
        enough = all if self.needs_all else any
        return [
            (row, value)
            for row, value in zip(rows, values, strict=True)
            if enough(test(field_at(value, path)) for path, test in self._tests)
        ]

    def unreadable_among(self, values: Sequence[Any]) -> Counter[str]:
        found = Counter[str]()
        for path, tests in self.unreadable_tests.items():
            cells = [field_at(value, path) for value in values]
            if count := len({n for test in tests for n, cell in enumerate(cells) if test(cell)}):
                found[path] = count
        return found

    def position(self, key: str, value: Any) -> Position:
        """What cannot be compared comes last in either direction."""
        if self.order_by is None:
            return by_key(key)
        cell = field_at(value, self.order_by)
        if field := self.fields.get(self.order_by):
            entry = field.entry(cell)
            if self.descending and entry[0] != READABLE:
                entry = _BELOW_READABLE + entry
            return Position(_DECLARED_RANKS[field.type], entry, key)
        cell = self._as_number(cell)
        if rank := _RANKS.get(type(cell)):
            return Position(rank, cell, key)
        return Position(0 if self.descending else 4, 0, key)

    def start(self, cursor: str | None) -> Position | None:
        if not cursor:
            return None
        start = from_cursor(cursor)
        if self.order_by is None:
            return by_key(start.key)
        field = self.fields.get(self.order_by)
        if start.rank not in ([_DECLARED_RANKS[field.type]] if field else range(5)):
            raise InvalidArguments(
                f"This cursor is of another order, or the type of {self.order_by!r:.80} has "
                "changed since. Start again from the first page."
            )
        return start


def to_cursor(at: Position) -> str:
    return base64.urlsafe_b64encode(json.dumps(at).encode()).decode()


def from_cursor(cursor: str) -> Position:
    try:
        rank, found, key = json.loads(base64.urlsafe_b64decode(cursor))
        if rank in _DECLARED_RANKS.values():
            fits = isinstance(found, str) and b"\0" not in found.encode()
        else:
            fits = isinstance(found, str if rank == _RANKS[str] else (int, float))
        if type(rank) is int and fits and not CONTROL_CHARACTER.search(key):
            return Position(rank, found, key)
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidArguments("This is not a cursor. Pass the one that the last page gave.")
