"""Messages that we start. They are sent at once, so that a failure is the sender's to handle."""

import asyncio
import re
import time

from deskhand import limits
from deskhand.agents.messages import checked_message
from deskhand.channels.inbox import Inbox
from deskhand.channels.telegram import Bot, BotFault, Telegram, split
from deskhand.channels.telegram.links import user_named
from deskhand.config.channels import ChannelSettings
from deskhand.errors import SendFailed

_CHAT = re.compile(r"-?[0-9]{1,18}|@\w+", re.ASCII)


class Sender:
    def __init__(self, settings: ChannelSettings, inbox: Inbox, telegram: Telegram) -> None:
        self._settings = settings
        self._inbox = inbox
        self._telegram = telegram

    async def __call__(
        self, *, id: str, channel: str, to: str, text: str, to_customer: bool
    ) -> int:
        """Says in how many parts it went. With `to_customer`, a number is never a chat's id."""
        text = checked_message(text)
        if channel == "widget":
            await self._inbox.post(
                id=id, channel=channel, conversation=f"widget:{to}", customer=to, text=text
            )
            return 1
        assert self._settings.telegram
        bot = self._telegram.bot(self._settings.telegram)
        chat, parts = await self._chat(to, to_customer), split(text)
        for part in parts:
            await _send_when_allowed(bot, chat, part)
        return len(parts)

    async def _chat(self, to: str, to_customer: bool) -> str:
        if user := user_named(to) or await self._telegram.links.user_of(to):
            return str(user)
        if _CHAT.fullmatch(to) and not to_customer:
            return to
        raise SendFailed(
            f"The customer {to!r} is not linked to a Telegram user. Give them a link first, "
            "or send to telegram:ID."
        )


async def _send_when_allowed(bot: Bot, chat: str, part: str) -> None:
    deadline = time.monotonic() + limits.SEND_WAIT_SECONDS
    while True:
        try:
            return await bot.send(chat, part)
        except BotFault as fault:
            pause = max(fault.retry_after, 1)
            if fault.status != 429 or time.monotonic() + pause > deadline:
                raise
        await asyncio.sleep(pause)
