"""Customers who write on the channels, and what they get back."""

import asyncio
import itertools

from benchmarks.faults import shop
from benchmarks.faults.history import Chat, Sent
from deskhand.channels.widget import visitors
from tests.support.telegram import update

# The widget shows only so many messages, so a customer stops well short of that.
_MESSAGES_PER_CHAT = 40
# A customer is slow enough that a freeze does not fill their conversation's queue.
_PAUSE_SECONDS = (0, 1.5)
_MANY_TRIES = 100
_OUR_MESSAGES = "SELECT conversation, text FROM messages WHERE author != 'customer' ORDER BY number"


def _visitor_key(user):
    return f"{user:064x}"


def _as_visitor(user):
    return {"Authorization": f"Visitor {_visitor_key(user)}", "Origin": shop.ORIGIN}


class Customers:
    def __init__(self, history, random, is_stopping):
        self._history = history
        self._random = random
        self._is_stopping = is_stopping
        self._numbers = itertools.count(1)

    async def chat(self, channel, client):
        """Write as one new customer. Each message is sent again until its outcome is clear."""
        self._history.chats.append(chat := Chat(channel, next(self._numbers)))
        while len(chat.sent) < _MESSAGES_PER_CHAT and not self._is_stopping():
            number = next(self._numbers)
            is_long = channel == "telegram" and self._random.random() < 0.2
            chat.sent.append(sent := Sent(f"{'long' if is_long else 'short'}{number}"))
            if channel == "telegram":
                path, body = "/channels/shop/telegram", update(number, sent.text, chat.user)
                headers = {"X-Telegram-Bot-Api-Secret-Token": shop.WEBHOOK_SECRET}
            else:
                path, body = "/widget/messages", {"id": str(number), "text": sent.text}
                headers = _as_visitor(chat.user)
            status, answer, sent.retried = await client.send(
                "POST", path, headers, body, _MANY_TRIES
            )
            sent.acknowledged = status in (200, 202)
            if status and not sent.acknowledged:
                self._history.surprises.append(f"{status} {answer} to {sent.text} on {channel}")
            await asyncio.sleep(self._random.uniform(*_PAUSE_SECONDS))


async def read_replies(installation, history, client):
    """Note what each customer got through their channel, and what the log says they got."""
    logged, bot = await installation.sql(_OUR_MESSAGES), installation.bot
    for chat in history.chats:
        if chat.channel == "telegram":
            id, parts = f"telegram:{chat.user}", zip(bot.tried_at, bot.sent, strict=True)
            chat.received = [(at, text) for at, (to, text) in parts if to == chat.user]
        else:
            id = visitors.anonymous(_visitor_key(chat.user)).thread.conversation_id
            asked = ("GET", "/widget/messages", _as_visitor(chat.user))
            _, thread, _ = await client.send(*asked, tries=_MANY_TRIES)
            chat.received = [(0, each["reply"]) for each in thread["messages"] if each["reply"]]
        chat.logged = [text for conversation, text in logged if conversation == id]
