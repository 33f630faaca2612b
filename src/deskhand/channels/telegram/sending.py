"""Sends one part of a message, in a plainer way if Telegram refuses the best one."""

import logging
from dataclasses import dataclass
from typing import Any

from deskhand.channels.telegram import buttons
from deskhand.channels.telegram.bot import Bot, BotFault
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.delivery import Delivery, Part
from deskhand.conversations.messages import Attachment

log = logging.getLogger(__name__)

_PHOTO_TYPES = ("image/jpeg", "image/png")
# Telegram drops a message's further marks in silence, and a link's address with them.
_MOST_MARKS = 100


@dataclass
class Sender:
    bot: Bot
    chat: int | str
    topic: int | None

    @classmethod
    def to(cls, bot: Bot, conversation: Conversation, is_reply: bool = True) -> "Sender":
        """Write in the customer's latest topic. In a group, only a reply goes to a topic."""
        address, topic = conversation.address, conversation.reply_context
        in_topic = is_reply or address.isdigit()
        chat = address if address.startswith("@") else int(address)
        return cls(bot, chat, int(topic) if topic and in_topic else None)

    async def deliver(self, delivery: Delivery) -> None:
        if attachment := delivery.part.attachment:
            await self._send_file(attachment, delivery.data)
        else:
            await self._send_text(delivery.part, delivery.message.question)

    async def show_typing(self) -> None:
        await self._call("sendChatAction", action="typing")

    async def _send_text(self, part: Part, question: str | None) -> None:
        keyboard = buttons.keyboard(part.buttons, question) if part.buttons else None
        if 0 < part.text.count("</") <= _MOST_MARKS and await self._is_taken(
            "sendMessage", text=part.text, parse_mode="HTML", reply_markup=keyboard
        ):
            return
        await self._call("sendMessage", text=part.plain, reply_markup=keyboard)

    async def _send_file(self, attachment: Attachment, data: bytes) -> None:
        file = (attachment.name, data, attachment.type)
        # A very large or very narrow picture is refused as a photo.
        if attachment.type in _PHOTO_TYPES and await self._is_taken(
            "sendPhoto", files={"photo": file}
        ):
            return
        await self._call("sendDocument", files={"document": file})

    async def _is_taken(self, method: str, **parameters: Any) -> bool:
        try:
            await self._call(method, **parameters)
        except BotFault as fault:
            if fault.status != 400:
                raise
            return False
        return True

    async def _call(self, method: str, **parameters: Any) -> None:
        """Follow a group that has moved, and do without a topic that Telegram cannot find."""
        may_move = True
        while True:
            try:
                await self.bot.call(
                    method, chat_id=self.chat, message_thread_id=self.topic, **parameters
                )
                return
            except BotFault as fault:
                if fault.moved_to and may_move:
                    log.warning("The Telegram group %s has the id %s.", self.chat, fault.moved_to)
                    self.chat, may_move = fault.moved_to, False
                elif self.topic and fault.is_about_topic:
                    self.topic = None
                else:
                    raise
