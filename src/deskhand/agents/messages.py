"""What the text of a message must be."""

from deskhand import limits
from deskhand.errors import InvalidArguments

SEPARATOR = "\n\n"
"""It stands between texts that are read as one."""


def checked_message(text: object, *, may_be_empty: bool = False) -> str:
    """Return the text as it will be stored, or refuse it."""
    if isinstance(text, str) and len(text) > limits.MESSAGE_CHARS:
        raise InvalidArguments(
            f"The message is over {limits.MESSAGE_CHARS:,} characters. Send a shorter one."
        )
    if not isinstance(text, str) or not ((text := storable(text)).strip() or may_be_empty):
        raise InvalidArguments("The message is empty. Send some text.")
    return text


def whole_characters(text: str) -> str:
    """Replace any half of a surrogate pair, which can be neither stored nor sent."""
    return text.encode(errors="replace").decode()


def storable(text: str) -> str:
    """Also drop NUL, which PostgreSQL does not take."""
    return whole_characters(text.replace("\0", ""))
