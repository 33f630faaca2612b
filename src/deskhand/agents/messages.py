"""What a customer's message must be."""

from deskhand import limits
from deskhand.errors import InvalidArguments


def checked_message(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InvalidArguments("The message is empty. Send some text.")
    if len(text) > limits.MESSAGE_CHARS:
        raise InvalidArguments(
            f"The message is over {limits.MESSAGE_CHARS:,} characters. Send a shorter one."
        )
    return whole_characters(text)


def whole_characters(text: str) -> str:
    """Half of a surrogate pair can be neither stored nor sent."""
    return text.encode(errors="replace").decode()
