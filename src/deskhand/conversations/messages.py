"""A message, as the log holds it."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from deskhand.records.results import moment

Author = Literal["customer", "agent", "person", "process", "system"]

Status = Literal[
    # A channel's message is `waiting`, then `answering` once a turn has it, then `answered`.
    "waiting",
    "answering",
    "answered",
    # Its sender waits for the reply, so the dispatcher leaves it alone.
    "asked",
    # It was past a limit, and gets no turn. A `returned` one went back into its sender's box.
    "refused",
    "returned",
    # These three are the states of our own messages.
    "pending",
    "sent",
    "failed",
]

# An index holds just these rows, and SQLite uses it only for a query with this very condition.
IS_OPEN = "status IN ('waiting', 'answering', 'pending')"
# This condition takes a message's `identity`.
IS_THIS = "conversation = ? AND number = ? AND id = ?"


@dataclass(frozen=True)
class Message:
    conversation: str
    number: int
    """Numbers rise with the clock's milliseconds, so that none returns after an erasure."""
    id: str
    author: Author
    author_name: str | None
    text: str
    at: float
    status: Status
    turn: int | None = None
    """The turn with this number answered the message, or wrote it."""
    answers: int | None = None
    """A reply names the last of the customer's messages that it answers."""
    parts_sent: int = 0
    deliver_by: float | None = None
    """No failed delivery is tried again after this time."""
    error: str | None = None
    """It says why the delivery failed."""
    source: str | None = None
    """The run or turn with this id wrote the message, and had seen another customer's data."""

    @property
    def identity(self) -> tuple[str, int, str]:
        """The id alone is not enough, since a sender may use it again after an erasure."""
        return self.conversation, self.number, self.id

    def to_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "id": self.id,
            "author": self.author,
            "by": self.author_name,
            "text": self.text,
            "attachments": [],
            "buttons": [],
            "at": moment(self.at).isoformat(),
            "turn": self.turn,
        }
        if self.author == "customer":
            return shown | {"refused": self.status in ("refused", "returned")}
        return shown | {"delivery": self.status, "delivery_error": self.error}


COLUMNS = ", ".join(field.name for field in fields(Message))
