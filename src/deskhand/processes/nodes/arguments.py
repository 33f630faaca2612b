"""What templates yield, as the types that a node needs."""

from typing import Any

from deskhand.config.units import parse_duration
from deskhand.errors import InvalidArguments
from deskhand.processes.templates import as_text


def an_id(given: Any) -> Any:
    """Turn a number into text. Anything else is left for the store to accept or refuse."""
    if type(given) is float and given.is_integer():
        given = int(given)
    return as_text(given) if type(given) in (int, float) else given


def an_object(name: str, given: Any) -> dict[str, Any]:
    if given is None or isinstance(given, dict):
        return given or {}
    raise InvalidArguments(f"{name!r} must be names with values, not {given!r:.80}.")


def a_duration(given: Any) -> float:
    try:
        return parse_duration(given)
    except ValueError as error:
        raise InvalidArguments(str(error)) from None
