"""The conditions of the Data page, from what a person typed to what the store is asked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.i18n import N_
from deskhand.records import Condition, parse_json

OPERATORS = {
    "eq": N_("is"),
    "ne": N_("is not"),
    "contains": N_("contains"),
    "starts_with": N_("starts with"),
    "gt": N_("is more than"),
    "gte": N_("is at least"),
    "lt": N_("is less than"),
    "lte": N_("is at most"),
    "exists": N_("is there"),
    "missing": N_("is missing"),
}


class ConditionInput(NamedTuple):
    field: str
    op: str
    text: str


def from_query(query: QueryParams) -> list[ConditionInput]:
    rows = zip(*map(query.getlist, ("field", "op", "value")), strict=False)
    return [
        ConditionInput(field.strip(), op, text.strip()) for field, op, text in rows if field.strip()
    ]


def to_conditions(typed: list[ConditionInput]) -> Iterator[Condition]:
    """Yield the store's conditions. `true` matches the JSON and the text alike, as numbers do."""
    for field, op, text in typed:
        if op not in OPERATORS:
            raise InvalidArguments(f"{op!r:.80} is not a comparison. Pick one from the list.")
        meant = _json_or_text(text)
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


def _json_or_text(text: str) -> Any:
    try:
        return parse_json(text)
    except DeskhandError:
        return text
