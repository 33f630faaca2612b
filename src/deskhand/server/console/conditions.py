"""The conditions of the Data page, from what a person typed to what the store is asked."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.i18n import N_
from deskhand.records import Condition, parse_json
from deskhand.records.conditions import ORDERING_OPS
from deskhand.server.console import typed_input

OPERATORS = {
    "eq": N_("is"),
    "ne": N_("is not"),
    "matches": N_("has the words"),
    "contains": N_("contains"),
    "starts_with": N_("starts with"),
    "gt": N_("is more than"),
    "gte": N_("is at least"),
    "lt": N_("is less than"),
    "lte": N_("is at most"),
    "exists": N_("is there"),
    "missing": N_("is missing"),
}
_CODE = re.compile(r"0\d")


class ConditionInput(NamedTuple):
    field: str
    op: str
    text: str


def from_query(query: QueryParams) -> list[ConditionInput]:
    rows = zip(*map(query.getlist, ("field", "op", "value")), strict=False)
    return [
        ConditionInput(field.strip(), op, text.strip()) for field, op, text in rows if field.strip()
    ]


def to_conditions(
    typed: list[ConditionInput], types: Mapping[str, str], locale: str
) -> Iterator[Condition]:
    """Yield the store's conditions. `types` has the declared fields."""
    for field, op, text in typed:
        if op not in OPERATORS:
            raise InvalidArguments(f"{op!r:.80} is not a comparison. Pick one from the list.")
        meant = _json_or_text(text)
        if op in ("exists", "missing"):
            yield Condition(field, "exists", op == "exists")
        elif isinstance(meant, str) and meant != text:
            # Quotes ask for just that text.
            yield Condition(field, op, meant)
        elif op in ("contains", "starts_with", "matches") or types.get(field) == "text":
            yield Condition(field, op, text)
        elif field in types:
            read = _day if types[field] == "date" else typed_input.number
            yield Condition(field, op, text if (value := read(text, locale)) is None else value)
        else:
            yield from _undeclared(field, op, text, locale)


def _undeclared(field: str, op: str, text: str, locale: str) -> Iterator[Condition]:
    """`true` matches the JSON and the text alike, as numbers and dates do."""
    is_code = op not in ORDERING_OPS and _CODE.match(text)
    number = None if is_code else typed_input.number(text, locale)
    meant = number if number is not None else _day(text, locale) or _json_or_text(text)
    if op == "ne":
        yield from (Condition(field, "ne", each) for each in (meant, text))
    elif type(meant) in (int, float) or meant == text:
        yield Condition(field, op, meant)
    elif op == "eq":
        yield Condition(field, "in", [meant, text])
    else:
        yield Condition(field, op, meant if isinstance(meant, str) else text)


def _day(text: str, locale: str) -> str | None:
    """Return a date as ISO writes it. What is written so already stays, to compare as text."""
    if (day := typed_input.day(text, locale)) is None:
        return None
    return text if text[:10] == day.isoformat()[:10] else day.isoformat()


def _json_or_text(text: str) -> Any:
    try:
        return parse_json(text)
    except DeskhandError:
        return text
