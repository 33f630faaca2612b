"""What a channel must provide, and what it is given.

Every command reads the list of channels, so a channel imports FastAPI and its HTTP client only
inside the methods that use them.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, TypeVar, cast

from deskhand.channels import parts
from deskhand.config.channels import ChannelSection
from deskhand.conversations.delivery import Delivery, Part
from deskhand.errors import InvalidProject, NotFound

if TYPE_CHECKING:
    import httpx2
    from fastapi import APIRouter
    from starlette.requests import Request

    from deskhand.config.environment import Environment
    from deskhand.config.settings import ProjectSettings
    from deskhand.conversations.conversation import Conversation, Thread
    from deskhand.conversations.inbox import Inbox, Incoming
    from deskhand.conversations.log import Log
    from deskhand.conversations.messages import Message
    from deskhand.conversations.previews import Previews
    from deskhand.processes.heartbeat import Heartbeat

Settings = TypeVar("Settings", bound=ChannelSection)
Feature = Literal["typing", "buttons"]


@dataclass(frozen=True)
class ChannelContext:
    project_name: str
    environment: Environment
    log: Log
    inbox: Inbox
    previews: Previews
    settings: Callable[[], Awaitable[ProjectSettings]]
    """Returns the project's settings as they are now."""
    http_client: Callable[[], httpx2.AsyncClient]
    heartbeat: Callable[[], Awaitable[Heartbeat]]
    reserved_prefixes: tuple[str, ...]
    """The channels give out the customers' ids that begin so, and nobody else may claim one."""


class Channel(Protocol[Settings]):
    """A channel receives and verifies messages, and delivers ours. The log does all the rest."""

    name: ClassVar[str]
    """It is the key under `channels:`, and begins the ids of the channel's conversations."""
    customer_prefix: ClassVar[str]
    """It begins the id of each customer whom only the channel knows."""
    settings_type: ClassVar[type[ChannelSection]]
    part_units: ClassVar[int | None] = None
    """One message holds at most this many UTF-16 units. A longer text goes in parts."""
    features: ClassVar[frozenset[Feature]] = frozenset()
    """The channel can show these beside plain text."""

    context: ChannelContext

    def __init__(self, context: ChannelContext) -> None:
        self.context = context

    async def settings(self) -> Settings | None:
        """Return the channel's settings, or None while it is off."""
        return cast(
            "Settings | None", getattr((await self.context.settings()).channels, self.name, None)
        )

    async def required_settings(self) -> Settings:
        if (settings := await self.settings()) is None:
            raise InvalidProject(f"The channel {self.name} is off. Set up channels.{self.name}.")
        return settings

    async def receive(self, request: Request, settings: Settings) -> Sequence[Incoming]:
        """Verify a webhook's request and return its messages, or raise `Unauthorized`."""
        raise NotFound(f"The channel {self.name} has no webhook.")

    @abstractmethod
    async def thread_of(self, to: str, *, is_customer: bool) -> Thread:
        """Return the conversation that a `send` node's `to` means, or raise `SendFailed`."""

    @abstractmethod
    async def deliver(self, delivery: Delivery) -> None:
        """Send one part of a message, or raise `DeliveryFailed`."""

    def split(self, message: Message) -> list[Part]:
        """Cut a message into what the channel takes at once. It must cut alike each time."""
        text, buttons = message.text, tuple(message.buttons)
        if buttons and "buttons" not in self.features:
            text, buttons = "\n".join([text, "", *(f"- {label}" for label in buttons)]), ()
        *first, last = (parts.split(text, self.part_units) if self.part_units else [text]) or [""]
        files = [Part(attachment=each) for each in message.attachments]
        return [*files, *map(Part, first), *([Part(last, buttons)] if last.strip() else [])]

    async def show_typing(self, conversation: Conversation) -> None:
        """Show the customer for about five seconds that a reply is being written."""
        return

    async def listen(self) -> None:
        """Do, until cancelled, whatever makes messages arrive. Every server calls this."""
        return

    async def is_known(self, customer: str) -> bool:
        """Say whether the channel itself stores anything about a customer."""
        return False

    async def erase_customer(self, customer: str) -> None:
        """Remove what the channel itself stores about a customer."""
        return

    def add_routes(self, public: APIRouter, staff: APIRouter) -> None:
        """Add the webhook. Routes on `staff` are under the project's API, and need a token."""
        from deskhand.channels.webhooks import add_webhook

        add_webhook(public, self.webhook_path, self.name, self._take_webhook)

    @property
    def webhook_path(self) -> str:
        return f"/channels/{self.context.project_name}/{self.name}"

    async def _take_webhook(self, request: Request) -> None:
        if (settings := await self.settings()) is None:
            raise NotFound(f"This project has no {self.name} channel. See channels.{self.name}.")
        for incoming in await self.receive(request, settings):
            await self.accept(incoming, settings)

    async def accept(
        self, incoming: Incoming, settings: Settings, can_refuse: bool = False
    ) -> bool:
        """Store a message, and say whether it was new. It may be acknowledged on return."""
        shared = await self.context.settings()
        inbox = self.context.inbox
        return await inbox.accept(incoming, settings.agent, shared, can_refuse=can_refuse)
