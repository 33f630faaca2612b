"""What LINE and WhatsApp share: a signed webhook of batched events, and a user for each chat."""

from __future__ import annotations

import hmac
import logging
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from pydantic import ConfigDict, Field, ValidationError

from deskhand.agents.messages import storable
from deskhand.channels import buttons, contents
from deskhand.channels.channel import Channel, Feature
from deskhand.channels.links import code_in
from deskhand.config.channels import ChannelSection
from deskhand.conversations.conversation import Thread
from deskhand.conversations.delivery import Part
from deskhand.errors import CustomerErased, InvalidArguments, SendFailed, Unauthorized

if TYPE_CHECKING:
    from starlette.requests import Request

    from deskhand.conversations.messages import Message

log = logging.getLogger(__name__)


class SignedSettings(ChannelSection):
    """Text may hold `${VAR}`, which is filled at the moment of use."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    secret: str = Field(repr=False)
    token: str = Field(repr=False)


Settings = TypeVar("Settings", bound=SignedSettings)


class SignedChannel(Channel[Settings]):
    features: ClassVar[frozenset[Feature]] = frozenset({"typing", "buttons", "links", "account"})
    signature_header: ClassVar[str]
    user_id: ClassVar[re.Pattern[str]]
    """It matches the ids that the messenger gives its users."""

    @abstractmethod
    def signature(self, digest: bytes) -> str:
        """Write the body's HMAC-SHA256 as the messenger does."""

    @abstractmethod
    async def take(self, body: Any, settings: Settings) -> None:
        """Store what a verified request holds."""

    @abstractmethod
    def button_limits(self, count: int) -> tuple[int, int]:
        """Return the UTF-16 units that fit on each of so many buttons, and in their message."""

    async def settings(self) -> Settings | None:
        """A token that is set to nothing turns the channel off."""
        settings = await super().settings()
        return settings if settings and self.filled(settings.token) else None

    async def _take_webhook(self, request: Request, settings: Settings) -> None:
        from deskhand.channels.webhooks import json_body

        if not (secret := self.filled(settings.secret)):
            log.warning("channels.%s.secret is empty, so its webhook refuses all.", self.name)
            raise Unauthorized(f"No request can be verified. Set channels.{self.name}.secret.")
        expected = self.signature(hmac.digest(secret.encode(), await request.body(), "sha256"))
        if not is_same(request.headers.get(self.signature_header, ""), expected):
            raise Unauthorized(
                f"{self.signature_header} is missing or wrong. Check channels.{self.name}.secret."
            )
        await self.take(await json_body(request), settings)

    async def take_each(
        self, events: Iterable[Any], take: Callable[[Any], Awaitable[None]]
    ) -> None:
        """Skip an event that cannot be read, since a refusal would bring its batch back."""
        for event in events:
            try:
                await take(event)
            except (ValidationError, InvalidArguments):
                log.warning("An event from %s was not understood, and is skipped.", self.name)
            except CustomerErased:
                continue

    async def redeem_any(self, text: str, user: str) -> tuple[str, str | None]:
        """Use the link's code in a text, if any. Return the text without it, and the reply."""
        if not (code := code_in(text)):
            return text, None
        return text.replace(code, contents.described("Link code")), await self.redeem(code, user)

    async def quote(self, thread: Thread, channel_id: str | None) -> str | None:
        """Word the message that a customer replies to. Only their own conversation is searched."""
        if not channel_id:
            return None
        conversation = await self.context.log.of_thread(thread)
        found = conversation and await self.context.log.with_channel_id(conversation.id, channel_id)
        if not found:
            return contents.quoted(None)
        return contents.quoted(contents.joined([*(a.name for a in found.attachments), found.text]))

    async def thread_of(self, to: str, *, is_customer: bool) -> Thread:
        await self.required_settings()
        named = self.links.user_named(to)
        user = named or to
        if named is None and (linked := await self.links.user_of(to)):
            return Thread(self.name, to, linked)
        if (named is None and is_customer) or not self.user_id.fullmatch(user):
            raise SendFailed(
                f"The customer {to!r} is not linked to a user of {self.name}. Give them a link "
                f"first, or send to {self.customer_prefix}ID."
            )
        return Thread(self.name, await self.links.customer_of(user), user)

    def split(self, message: Message) -> list[Part]:
        if not (labels := tuple(message.buttons)):
            return super().split(message)
        title_units, text_units = self.button_limits(len(labels))
        legend = buttons.legend(labels, title_units)
        return self._parts(message, text_units, legend, labels)


def is_same(given: str, secret: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def listed(holder: Any, key: str) -> list[Any]:
    """Return the list under a key of a JSON object, or an empty one if there is none."""
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, list) else []


def display_name(given: object) -> str | None:
    return (storable(given).strip()[:256] or None) if isinstance(given, str) else None


def first_id(answer: Any, key: str) -> str | None:
    """Return the id that the messenger gave to the message that it has just accepted."""
    ids = [each.get("id") for each in listed(answer, key) if isinstance(each, dict)]
    return storable(str(ids[0])) if ids and ids[0] else None
