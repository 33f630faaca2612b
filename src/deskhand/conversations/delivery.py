"""What the outbox hands to a channel, and what it needs of one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from deskhand.conversations.conversation import Conversation
from deskhand.conversations.messages import Attachment, Message


@dataclass(frozen=True)
class Part:
    """As much of a message as a channel takes in one request: a text, or one attachment."""

    text: str = ""
    """It is in the channel's own markup."""
    buttons: tuple[str, ...] = ()
    attachment: Attachment | None = None
    plain: str = ""
    """This is the same text with no markup, and with its links' addresses spelled out."""


@dataclass(frozen=True)
class Delivery:
    conversation: Conversation
    message: Message
    index: int
    """With the message's id, the part's place in it names this delivery at every try."""
    part: Part
    data: bytes = b""
    """These are the bytes of the part's attachment."""


class Transport(Protocol):
    @property
    def features(self) -> frozenset[str]: ...

    def split(self, message: Message) -> list[Part]: ...

    async def deliver(self, delivery: Delivery) -> str | None: ...

    async def show_typing(self, conversation: Conversation) -> None: ...


TransportOf = Callable[[str], Awaitable[Transport]]
"""Returns the channel of a name, or raises `InvalidProject` if it is not set up."""
