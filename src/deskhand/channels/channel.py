"""What a channel must provide, and what it is given.

Every command reads the list of channels, so a channel imports FastAPI and its HTTP client only
inside the methods that use them.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, TypeVar
from urllib.parse import quote

from deskhand import limits
from deskhand.channels import markdown
from deskhand.channels.links import Links
from deskhand.config.channels import ChannelSection
from deskhand.conversations.attachments import Upload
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
Feature = Literal["typing", "buttons", "links", "account"]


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
    """With `links`, its users can be linked to the shop's customers, and it has `link_url`.

    With `account`, it has `account_name`.
    """
    markup: ClassVar[markdown.Style] = markdown.PLAIN
    how_to_connect: ClassVar[str] = ""
    """The console shows this beside the `entry_point`, to say what to do with it."""

    context: ChannelContext

    def __init__(self, context: ChannelContext) -> None:
        self.context = context

    @cached_property
    def links(self) -> Links:
        return Links(self.context.log, self.name, self.customer_prefix)

    def filled(self, setting: str) -> str:
        """Return a setting with each `${VAR}` as it is now."""
        return self.context.environment.fill(setting).strip()

    async def settings(self) -> Settings | None:
        """Return the channel's settings, or None while it is off."""
        section: Settings | None = getattr(
            (await self.context.settings()).channels, self.name, None
        )
        return section if section and section.enabled else None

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
    async def deliver(self, delivery: Delivery) -> str | None:
        """Send one part of a message, or raise `DeliveryFailed`.

        Return the messenger's id for the part, if customers' quotes name it by that alone.
        """

    def split(self, message: Message) -> list[Part]:
        """Cut a message into what the channel takes at once. It must cut alike each time."""
        buttons, listed = tuple(message.buttons), ""
        if buttons and "buttons" not in self.features:
            buttons, listed = (), "\n" + "".join(f"\n- {label}" for label in message.buttons)
        return self._parts(message, self.part_units, listed, buttons)

    def _parts(
        self, message: Message, units: int | None, after: str, buttons: tuple[str, ...]
    ) -> list[Part]:
        """Return the files, then the text followed by `after`. Its last part has the buttons."""
        # A process fills its text with what customers wrote, so its links must hide no address.
        style = self.markup.spelling_out("link") if message.author == "process" else self.markup
        texts = markdown.split(
            message.text, style, units, after=after, verbatim=bool(message.question)
        )
        files = [Part(attachment=each) for each in message.attachments]
        return [*files, *texts[:-1], *(replace(last, buttons=buttons) for last in texts[-1:])]

    async def link_url(self, code: str, settings: Settings) -> str:
        """Return an address that opens the chat, with the code ready to be sent."""
        raise NotFound(f"The channel {self.name} has no links.")

    async def account_name(self, settings: Settings) -> str:
        """Ask the messenger whose account the settings open, or raise its refusal."""
        raise NotFound(f"The channel {self.name} has no account.")

    def entry_point(self, origin: str) -> str:
        """Return what the other side must be given, for a server at that address."""
        return origin + quote(self.webhook_path)

    async def redeem(self, code: str, user: str, locale: str | None = None) -> str:
        """Link a user by a code, and return the notice that tells them how it went."""
        linked = await self.links.redeem(code, user)
        return await self.notice("linked" if linked else "bad_link", locale)

    async def notice(self, name: str, locale: str | None = None, /, **values: object) -> str:
        return (await self.context.settings()).notices.get(name, locale, **values)

    async def show_typing(self, conversation: Conversation) -> None:
        """Show the customer for about five seconds that a reply is being written."""
        return

    async def listen(self) -> None:
        """Do, until cancelled, whatever makes messages arrive. Every server calls this."""
        return

    async def is_known(self, customer: str) -> bool:
        """Say whether the channel itself stores anything about a customer."""
        return "links" in self.features and await self.links.has_any(customer)

    async def erase_customer(self, customer: str) -> None:
        """Remove what the channel itself stores about a customer."""
        if "links" in self.features:
            await self.links.remove(customer)

    def add_routes(self, public: APIRouter, staff: APIRouter) -> None:
        """Add the webhook. Routes on `staff` are under the project's API, and need a token."""
        from deskhand.channels.link_routes import add_link_routes
        from deskhand.channels.webhooks import add_webhook

        async def link_url(code: str) -> str:
            return await self.link_url(code, await self._settings_for_route())

        async def take(request: Request) -> None:
            events = self.context.log.channel_events
            async with events.noting_failure(self.name):
                settings = await self.settings()
            settings = settings or await self._settings_for_route()
            async with events.noting_failure(self.name):
                await self._take_webhook(request, settings)
            await events.note(self.name, "connected")

        add_webhook(public, self.webhook_path, self.name, take)
        if "links" in self.features:
            reserved = self.context.reserved_prefixes
            foreign = tuple(prefix for prefix in reserved if prefix != self.customer_prefix)
            add_link_routes(staff, self.name, self.links, link_url, foreign)

    @property
    def webhook_path(self) -> str:
        return f"/channels/{self.context.project_name}/{self.name}"

    async def _settings_for_route(self) -> Settings:
        if (settings := await self.settings()) is None:
            raise NotFound(f"This project has no {self.name} channel. See channels.{self.name}.")
        return settings

    async def _take_webhook(self, request: Request, settings: Settings) -> None:
        for incoming in await self.receive(request, settings):
            await self.accept(incoming, settings)

    async def fetch_file(
        self, thread: Thread, name: str, media_type: str, fetch: Callable[[], Awaitable[Upload]]
    ) -> Upload:
        """Fetch a customer's file. Past their rate, only its name is kept."""
        settings = (await self.context.settings()).channels
        if await self.context.inbox.is_too_fast(thread.customer, settings):
            return Upload(name, media_type, error="unavailable")
        return await fetch()

    async def accept(
        self, incoming: Incoming, settings: Settings, can_refuse: bool = False
    ) -> bool:
        """Store a message, and say whether it was new. It may be acknowledged on return."""
        shared = await self.context.settings()
        inbox = self.context.inbox
        if len(incoming.text) > limits.MESSAGE_CHARS and not can_refuse:
            # A messenger would deliver it again and again if it were refused.
            notice = shared.notices.get("too_long", incoming.thread.locale)
            incoming = replace(incoming, text=incoming.text[: limits.MESSAGE_CHARS], reply=notice)
        is_new = await inbox.accept(incoming, settings.agent, shared, can_refuse=can_refuse)
        await self.context.log.channel_events.note(self.name, "received")
        return is_new
