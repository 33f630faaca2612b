"""Identifiers that callers choose: customers, conversations, owners, operations."""

import re

from deskhand import limits
from deskhand.errors import InvalidArguments

# Lone surrogates are in here because no database can store them.
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def optional_id(what: str, given: object) -> str | None:
    return None if given is None else checked_id(what, given)


def checked_id(what: str, given: object) -> str:
    if (
        isinstance(given, str)
        and len(given) <= limits.ID_BYTES
        and given.strip()
        and not CONTROL_CHARACTER.search(given)
        and len(given.encode()) <= limits.ID_BYTES
    ):
        return given
    raise InvalidArguments(
        f"The {what} must be text of 1 to {limits.ID_BYTES} bytes with no control characters, "
        f"not {given!r:.80}."
    )
