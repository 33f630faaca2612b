"""Identifiers that callers choose: customers, conversations, owners, operations.
Also the form in which the random ones that Deskhand issues are stored."""

import json
import re
from hashlib import sha256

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


def stable_id(*parts: object) -> str:
    """Return an id that is the same whenever the same thing is done again."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def hashed_secret(secret: str) -> str:
    """Hash a long random secret, to which a slow hash would add nothing. Never hash a password."""
    return sha256(secret.encode(errors="replace")).hexdigest()
