"""A message, as the log holds it."""

import json
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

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
    # It came while the conversation was not the agent's.
    "held",
    # Only the staff see these two: a note or an event, and a reply that a takeover stopped.
    "internal",
    "withheld",
    # These three are the states of our own messages.
    "pending",
    "sent",
    "failed",
]

# An index holds just these rows, and SQLite uses it only for a query with this very condition.
IS_OPEN = "status IN ('waiting', 'answering', 'pending')"
IS_PUBLIC = "status NOT IN ('internal', 'withheld')"
# This condition takes a message's `identity`.
IS_THIS = "conversation = ? AND number = ? AND id = ?"


Event = Literal[
    "handed_off", "out_of_hours", "taken", "released", "returned", "identified", "not_identified"
]

_QUESTION = "confirm:"


def question_message_id(question: str, copy: int) -> str:
    """A question may be asked more than once, and each of its messages has an id of its own."""
    return f"{_QUESTION}{question}:{copy}"


class Attachment(NamedTuple):
    id: str
    name: str
    type: str
    size: int
    error: str | None = None
    """A file that was not kept says why: `too_large`, `no_room` or `unavailable`."""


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
    attachments_json: str | None = None
    buttons_json: str | None = None
    event: Event | None = None
    channel_ids: str | None = None
    """The messenger knows the message's parts by these ids, which spaces separate."""

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment(*each) for each in json.loads(self.attachments_json or "[]")]

    @property
    def buttons(self) -> list[str]:
        return list(json.loads(self.buttons_json or "[]"))

    @property
    def question(self) -> str | None:
        """Return the id of the `confirm` node's question that the message asks, if it asks one."""
        return self.id.split(":")[1] if self.id.startswith(_QUESTION) else None

    @property
    def is_public(self) -> bool:
        return self.status not in ("internal", "withheld")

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
            "attachments": [each._asdict() for each in self.attachments],
            "buttons": self.buttons,
            "at": moment(self.at).isoformat(),
            "turn": self.turn,
        }
        if self.question:
            shown["question"] = self.question
        if not self.is_public:
            return shown | {"internal": True, "event": self.event}
        if self.author == "customer":
            return shown | {"refused": self.status in ("refused", "returned")}
        return shown | {"delivery": self.status, "delivery_error": self.error}


COLUMNS = ", ".join(field.name for field in fields(Message))
