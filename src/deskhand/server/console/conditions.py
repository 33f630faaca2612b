"""The conditions of the Data page, from what a person typed to what the store is asked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.records import Condition, parse_json

OPERATORS = {
    "eq": "is",
    "ne": "is not",
    "contains": "contains",
    "starts_with": "starts with",
    "gt": "is more than",
    "gte": "is at least",
    "lt": "is less than",
    "lte": "is at most",
    "exists": "is there",
    "missing": "is missing",
}


class Typed(NamedTuple):
    field: str
    op: str
    text: str


def typed_in(query: QueryParams) -> list[Typed]:
    rows = zip(*map(query.getlist, ("field", "op", "value")), strict=False)
    return [Typed(field.strip(), op, text.strip()) for field, op, text in rows if field.strip()]


def for_the_store(typed: list[Typed]) -> Iterator[Condition]:
    """`true` means the JSON and the text alike. The store does the same for numbers."""
    for field, op, text in typed:
        if op not in OPERATORS:
            raise InvalidArguments(f"{op!r:.80} is not a comparison. Pick one from the list.")
        meant = _meaning(text)
        if op in ("exists", "missing"):
            yield Condition(field, "exists", op == "exists")
        elif op == "eq" and type(meant) not in (str, int, float):
            yield Condition(field, "in", [meant, text])
        elif op == "ne":
            yield from (Condition(field, "ne", each) for each in (meant, text))
        elif isinstance(meant, str) or (
            op not in ("contains", "starts_with") and type(meant) in (int, float)
        ):
            yield Condition(field, op, meant)
        else:
            yield Condition(field, op, text)


def _meaning(text: str) -> Any:
    try:
        return parse_json(text)
    except DeskhandError:
        return text
