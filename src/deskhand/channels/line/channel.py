"""LINE as a `Channel`."""

from __future__ import annotations

import base64
import logging
import time
import uuid
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import ValidationError

from deskhand import limits
from deskhand.channels import buttons, contents
from deskhand.channels.line import files, replies
from deskhand.channels.line.api import LineApi
from deskhand.channels.line.events import USER_ID, Content, Event
from deskhand.channels.line.settings import LineSettings
from deskhand.channels.signed import SignedChannel, first_id, listed
from deskhand.conversations.confirmations import Arrival
from deskhand.conversations.conversation import Conversation, Thread
from deskhand.conversations.delivery import Delivery
from deskhand.conversations.inbox import Incoming
from deskhand.errors import DeliveryFailed, InvalidProject
from deskhand.i18n import N_
from deskhand.ids import checked_id
from deskhand.retries import retry_on_outage

if TYPE_CHECKING:
    from fastapi import APIRouter

log = logging.getLogger(__name__)

_TITLE_UNITS = 20
_ALBUM_SECONDS = 2
_NAME_SECONDS = 24 * 3600
_NO_NAME_SECONDS = 600
_BLOCKED = N_("The customer has blocked this account on LINE.")


class Line(SignedChannel[LineSettings]):
    name = "line"
    customer_prefix = "line:"
    settings_type = LineSettings
    part_units = limits.LINE_PART_UNITS
    signature_header = "X-Line-Signature"
    user_id = USER_ID
    how_to_connect = N_(
        "After you publish, enter it as the Webhook URL in the LINE Developers Console. "
        "Press Verify, and turn on Use webhook and Webhook redelivery."
    )

    def signature(self, digest: bytes) -> str:
        return base64.b64encode(digest).decode()

    def button_limits(self, count: int) -> tuple[int, int]:
        return _TITLE_UNITS, limits.LINE_PART_UNITS

    def api(self, settings: LineSettings) -> LineApi:
        client = self.context.http_client()
        return LineApi(client, self.filled(settings.api_url), self.filled(settings.token))

    async def take(self, body: Any, settings: LineSettings) -> None:
        """The console's Verify button sends a request with no events."""
        await self.take_each(listed(body, "events"), partial(self._take_event, settings))

    async def _take_event(self, settings: LineSettings, given: Any) -> None:
        event = Event.model_validate(given)
        if not (user := event.user):
            return
        if event.type in ("follow", "unfollow"):
            customer, is_blocked = await self.links.customer_of(user), event.type == "unfollow"
            await replies.note_block(self.context.log, user, customer, is_blocked)
        elif event.type == "message":
            id = checked_id("message's id", event.id)
            if not await self.context.log.message(id):
                await self.accept(await self._read(id, event, user, settings), settings)

    async def _read(self, id: str, event: Event, user: str, settings: LineSettings) -> Incoming:
        received_at, api = time.time(), self.api(settings)
        try:
            content = Content.model_validate(event.message)
        except ValidationError:
            content = Content(type="unreadable")
        text, reply = await self.redeem_any(content.words, user)
        thread = Thread(self.name, await self.links.customer_of(user), user)
        text = contents.joined([await self.quote(thread, content.quoted_message_id), text])
        uploads = []
        if (file := content.stored_file) and content.id:
            data_url = self.filled(settings.data_url)
            fetch = partial(api.content, data_url, content.id, file, content.file_size)
            uploads.append(await self.fetch_file(thread, file, "", fetch))
        known, clock = await self.context.log.of_thread(thread), self.context.log.clock
        name = await _name(api, user) if _needs_name(known, clock()) else None
        tokens = replies.with_token(known, event.reply_token, clock())
        thread = replace(thread, name=name, reply_context=tokens)
        delay = _ALBUM_SECONDS if content.image_set else 0
        # LINE removes a message's buttons once another follows it, so a press is only its text.
        arrival = Arrival.stamped(event.timestamp / 1000)
        return Incoming(id, thread, text, received_at, reply, uploads, delay, content.id, arrival)

    async def deliver(self, delivery: Delivery) -> str | None:
        settings, log = await self.required_settings(), self.context.log
        api, message = self.api(settings), delivery.message
        # The parts before this one have spent some of the tokens.
        conversation = await retry_on_outage(partial(log.get, delivery.conversation.id))
        user = conversation.address
        # LINE accepts a message to such a user, and drops it.
        if conversation.reply_context == replies.BLOCKED and not await api.knows(user):
            raise DeliveryFailed(_BLOCKED, final=True)
        body = await self._body(delivery, settings)
        for token in replies.tokens_for(conversation, message.at, log.clock()):
            answer = await api.reply(token, body)
            await retry_on_outage(partial(replies.spend, log, conversation.id, token))
            if answer is not None:
                return first_id(answer, "sentMessages")
        # A node's retry keeps its message's id, and may have another text.
        name = f"{user} {message.id} {delivery.index} {delivery.part.text}"
        answer = await api.push(user, body, uuid.uuid5(uuid.NAMESPACE_OID, name))
        return first_id(answer, "sentMessages")

    async def _body(self, delivery: Delivery, settings: LineSettings) -> dict[str, Any]:
        part = delivery.part
        if part.attachment:
            if not (secret := self.filled(settings.secret)):
                raise InvalidProject("channels.line.secret is empty, and a file's link needs it.")
            root = files.public_root(await self.api(settings).webhook_url(), self.webhook_path)
            return files.file_message(part.attachment, root, secret, delivery.message.at)
        titles = buttons.titles(part.buttons, _TITLE_UNITS)
        items = [
            {"type": "action", "action": {"type": "message", "label": title, "text": label}}
            for title, label in zip(titles, part.buttons, strict=True)
        ]
        text = {"type": "text", "text": part.text}
        return {**text, "quickReply": {"items": items}} if items else text

    async def show_typing(self, conversation: Conversation) -> None:
        await self.api(await self.required_settings()).show_loading(conversation.address)

    async def account_name(self, settings: LineSettings) -> str:
        return await self.api(settings).basic_id()

    async def link_url(self, code: str, settings: LineSettings) -> str:
        return f"https://line.me/R/oaMessage/{quote(await self.api(settings).basic_id())}/?{code}"

    def add_routes(self, public: APIRouter, staff: APIRouter) -> None:
        from deskhand.channels.line.routes import add_file_route

        async def secret() -> str:
            return self.filled((await self._settings_for_route()).secret)

        super().add_routes(public, staff)
        add_file_route(public, self.webhook_path, self.context.log, secret)


def _needs_name(conversation: Conversation | None, now: float) -> bool:
    """Ask at a day's first message, or more often while the name is not known."""
    if not conversation or conversation.received_at is None:
        return True
    period = _NAME_SECONDS if conversation.name else _NO_NAME_SECONDS
    return conversation.received_at // period != now // period


async def _name(api: LineApi, user: str) -> str | None:
    try:
        return await api.name_of(user)
    except DeliveryFailed as failure:
        log.warning("A LINE user's name could not be fetched. %s", failure)
        return None
