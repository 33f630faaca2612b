"""Reads a Telegram update as a customer's message."""

import logging
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from deskhand import limits
from deskhand.channels import contents
from deskhand.channels.channel import Channel
from deskhand.channels.links import CODE_PREFIX
from deskhand.channels.payloads import Payload
from deskhand.channels.telegram import buttons
from deskhand.channels.telegram.bot import Bot
from deskhand.channels.telegram.messages import Id, Message, User
from deskhand.conversations.confirmations import Arrival
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming
from deskhand.ids import stable_id

log = logging.getLogger(__name__)


class _Press(Payload):
    id: str
    sender: User = Field(alias="from")
    message: Message | None = None
    data: str = ""


class Update(Payload):
    update_id: Id
    message: Message | None = None
    callback_query: _Press | None = None

    @property
    def chat(self) -> int | None:
        message = self.callback_query.message if self.callback_query else self.message
        return message.chat.id if message else None


def parse(given: Any) -> Update | None:
    try:
        return Update.model_validate(given)
    except ValidationError:
        # Telegram would deliver it again and again if it were refused.
        log.warning("An update from Telegram was not understood, and is skipped.")
        return None


@dataclass(frozen=True)
class Reader:
    channel: Channel[Any]
    bot: Bot

    async def read(self, update: Update) -> Incoming | None:
        """Return the update's message, if it is one that wants an answer."""
        if update.callback_query:
            return await self._press(update.callback_query)
        if (message := update.message) and _wants_an_answer(message):
            return await self._message(f"telegram:{self.bot.id}:{update.update_id}", message)
        return None

    async def _message(self, id: str, message: Message) -> Incoming | None:
        received_at, (command, argument) = time.time(), message.command
        text, reply, uploads = message.whole_text, None, []
        if (command, argument) == ("/id", ""):
            text, reply = command, await self.channel.notice("chat_id", id=message.chat.id)
        elif command == "/start" and argument.startswith(CODE_PREFIX):
            text, reply = command, await self.channel.redeem(argument, str(message.chat.id))
        thread = await self._thread(message, message.sender)
        if file := message.file:
            if await self.channel.context.log.message(id):
                return None
            name, media_type = file.file_name, file.mime_type
            fetch = partial(self.bot.download, file.file_id, name, media_type, file.file_size)
            uploads.append(await self.channel.fetch_file(thread, name, media_type, fetch))
        # An album comes as an update for each picture, and needs one answer.
        delay = limits.TELEGRAM_ALBUM_SECONDS if message.media_group_id else 0
        arrival = Arrival.stamped(message.date)
        return Incoming(id, thread, text, received_at, reply, uploads, delay, arrival=arrival)

    async def _press(self, press: _Press) -> Incoming | None:
        received_at, message = time.time(), press.message
        await self.bot.try_call("answerCallbackQuery", callback_query_id=press.id)
        if not message or not message.is_private:
            return None
        # Each tap is an update of its own, and a double tap is one choice.
        choice = stable_id(message.chat.id, message.message_id, press.data)
        id = f"telegram:{self.bot.id}:{choice}"
        if await self.channel.context.log.message(id):
            return None
        if label := message.label_of(press.data) or buttons.label_in(press.data):
            await self.bot.try_call(
                "editMessageReplyMarkup",
                chat_id=message.chat.id,
                message_id=message.message_id,
                reply_markup=buttons.chosen(label, press.data),
            )
        text = label or contents.described("Pressed a button of a message that is gone")
        thread = await self._thread(message, press.sender)
        arrival = Arrival(buttons.question_in(press.data))
        return Incoming(id, thread, text, received_at, arrival=arrival)

    async def _thread(self, message: Message, sender: User | None) -> Thread:
        """A private chat has its user's id. A group is a customer of its own."""
        chat = str(message.chat.id)
        name = (sender if sender and message.is_private else message.chat).name or None
        customer = await self.channel.links.customer_of(chat)
        return Thread("telegram", customer, chat, name, reply_context=message.topic)


def _wants_an_answer(message: Message) -> bool:
    if not message.is_private:
        # Everyone in a group reads the reply, so no customer is served there.
        return message.command == ("/id", "")
    return bool(message.summary) and not (message.sender and message.sender.is_bot)
