"""WhatsApp as a `Channel`."""

from __future__ import annotations

import logging
import re
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from deskhand import limits
from deskhand.channels import contents, markdown
from deskhand.channels.signed import SignedChannel, first_id, listed
from deskhand.channels.whatsapp import events, outgoing
from deskhand.channels.whatsapp.api import WINDOW_CLOSED, WhatsAppApi
from deskhand.channels.whatsapp.settings import WhatsAppSettings
from deskhand.conversations.confirmations import Arrival
from deskhand.conversations.conversation import Conversation, Thread
from deskhand.conversations.delivery import Delivery
from deskhand.conversations.inbox import Incoming
from deskhand.conversations.messages import Message
from deskhand.errors import DeliveryFailed, InvalidArguments
from deskhand.i18n import N_
from deskhand.ids import stable_id

if TYPE_CHECKING:
    from fastapi import APIRouter

log = logging.getLogger(__name__)

_REFERENCE = re.compile(r"deskhand:([0-9]{1,18}):(.+)")


class WhatsApp(SignedChannel[WhatsAppSettings]):
    name = "whatsapp"
    customer_prefix = "whatsapp:"
    settings_type = WhatsAppSettings
    part_units = limits.WHATSAPP_PART_UNITS
    markup = markdown.WHATSAPP
    signature_header = "X-Hub-Signature-256"
    user_id = events.USER_ID
    how_to_connect = N_(
        "After you publish, enter it as the Callback URL of your Meta app, with the verify token. "
        "Then subscribe to the field messages."
    )

    def signature(self, digest: bytes) -> str:
        return f"sha256={digest.hex()}"

    def button_limits(self, count: int) -> tuple[int, int]:
        return outgoing.title_units(count), outgoing.BUTTON_TEXT_UNITS

    def api(self, settings: WhatsAppSettings) -> WhatsAppApi:
        api_url, token = self.filled(settings.api_url), self.filled(settings.token)
        phone_id = self.filled(settings.phone_id)
        return WhatsAppApi(self.context.http_client(), api_url, token, phone_id)

    async def take(self, body: Any, settings: WhatsAppSettings) -> None:
        api = self.api(settings)
        for value in events.values_for(body, api.phone_id):
            take_message = partial(self._take_message, settings, value)
            await self.take_each(listed(value, "messages"), take_message)
            await self.take_each(listed(value, "statuses"), partial(self._take_status, api))

    async def _take_message(
        self, settings: WhatsAppSettings, value: dict[str, Any], given: Any
    ) -> None:
        received_at, envelope = time.time(), events.Envelope.model_validate(given)
        # WhatsApp's own id encodes the customer's number.
        id = f"whatsapp:{stable_id(envelope.id)}"
        if not envelope.is_for_us or await self.context.log.message(id):
            return
        if not (user := envelope.user):
            raise InvalidArguments("The message names no sender.")
        try:
            content = events.Content.model_validate(given)
        except ValidationError:
            content = events.Content(type=envelope.type)
        text, reply = await self.redeem_any(content.words, user)
        customer, name = await self.links.customer_of(user), events.name_in(value, user)
        thread = Thread(self.name, customer, user, name, reply_context=envelope.id)
        text = contents.joined([await self.quote(thread, content.quoted_id), text])
        uploads = []
        if media := content.media:
            file = content.file_name(media)
            fetch = partial(self.api(settings).media, media.id, file, media.mime_type)
            uploads.append(await self.fetch_file(thread, file, media.mime_type, fetch))
        arrival = Arrival.stamped(envelope.timestamp, content.question)
        incoming = Incoming(
            id, thread, text, received_at, reply, uploads, channel_id=envelope.id, arrival=arrival
        )
        await self.accept(incoming, settings)

    async def _take_status(self, api: WhatsAppApi, given: Any) -> None:
        """WhatsApp accepts nearly every message, and tells here if it could not deliver one."""
        status = events.Status.model_validate(given)
        if status.status != "failed":
            return
        error = api.explain(status.errors[0] if status.errors else {})
        log.warning("A message on whatsapp was not delivered. %s", error)
        if message := await self._message_of(status):
            await self.context.log.mark_failed(message, error)
            await self.context.log.channel_events.note(
                self.name, "send_failed", error, message.conversation
            )

    async def _message_of(self, status: events.Status) -> Message | None:
        log = self.context.log
        # A status may overtake the answer that gives the message's id, so the reference is first.
        if found := _REFERENCE.fullmatch(status.biz_opaque_callback_data):
            message = await log.message(found[2])
            return message if message and message.number == int(found[1]) else None
        if not (user := status.user):
            return None
        thread = Thread(self.name, await self.links.customer_of(user), user)
        conversation = await log.of_thread(thread)
        return await log.with_channel_id(conversation.id, status.id) if conversation else None

    async def deliver(self, delivery: Delivery) -> str | None:
        api = self.api(await self.required_settings())
        conversation, message, part = delivery.conversation, delivery.message, delivery.part
        # WhatsApp would accept the message and fail it later, when a `send` node has succeeded.
        if (
            self.context.log.clock() - (conversation.received_at or 0)
            > limits.WHATSAPP_WINDOW_SECONDS
        ):
            raise DeliveryFailed(WINDOW_CLOSED, final=True)
        if file := part.attachment:
            kind = outgoing.kind_of(file)
            content = {"id": await api.upload(file.name, outgoing.upload_type(file), delivery.data)}
            content |= {"filename": file.name} if kind == "document" else {}
        elif part.buttons:
            title = await self.notice("choose")
            kind, content = "interactive", outgoing.interactive(part, title, message.question)
        else:
            kind, content = "text", {"body": part.text}
        reference = f"deskhand:{message.number}:{message.id}"
        return first_id(await api.send(conversation.address, kind, content, reference), "messages")

    async def show_typing(self, conversation: Conversation) -> None:
        if answered_id := conversation.reply_context:
            await self.api(await self.required_settings()).show_typing(answered_id)

    async def account_name(self, settings: WhatsAppSettings) -> str:
        return f"+{await self.api(settings).phone_number()}"

    async def link_url(self, code: str, settings: WhatsAppSettings) -> str:
        return f"https://wa.me/{await self.api(settings).phone_number()}?text={code}"

    def add_routes(self, public: APIRouter, staff: APIRouter) -> None:
        from deskhand.channels.whatsapp.routes import add_handshake

        async def verify_token() -> str:
            return self.filled((await self._settings_for_route()).verify_token)

        super().add_routes(public, staff)
        add_handshake(public, self.webhook_path, verify_token)
