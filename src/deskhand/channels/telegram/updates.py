"""Reads a Telegram update as a customer's message."""

import logging
import time
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deskhand import limits
from deskhand.agents.messages import storable
from deskhand.channels.links import CODE_PREFIX, Links
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming

log = logging.getLogger(__name__)

_TEXT_ONLY = "Sorry, I can only read text. Please type your message."
_TOO_LONG = "That message is too long. Please send a shorter one."
_LINKED = "Your account is now linked. How can I help?"
_BAD_LINK = "This link has expired or was already used. Please ask for a new one."
# Telegram writes these into a private chat itself.
_SERVICE_FIELDS = {
    *("pinned_message", "message_auto_delete_timer_changed", "write_access_allowed"),
    *("connected_website", "chat_background_set", "successful_payment", "refunded_payment"),
}

_Id = Annotated[int, Field(gt=-(10**18), lt=10**18)]


class _User(BaseModel):
    id: _Id
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""


class _Chat(BaseModel):
    id: _Id
    type: str
    title: str = ""


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    chat: _Chat
    sender: _User | None = Field(default=None, alias="from")
    text: str = ""
    media_group_id: Annotated[str, Field(pattern=r"^[\w-]{1,40}$")] | None = None

    @property
    def name(self) -> str | None:
        sender = self.sender if self.chat.type == "private" else None
        name = f"{sender.first_name} {sender.last_name}" if sender else self.chat.title
        return storable(name).strip()[:256] or None

    @property
    def command(self) -> tuple[str, str]:
        """Return the first word without the bot's name, and the rest."""
        first, _, rest = storable(self.text).strip().partition(" ")
        return first.partition("@")[0], rest.strip()

    @property
    def wants_an_answer(self) -> bool:
        if self.chat.type != "private":
            # Everyone in a group reads the reply, so no customer is served there.
            return self.command == ("/id", "")
        by_a_bot = self.sender and self.sender.is_bot
        return not by_a_bot and _SERVICE_FIELDS.isdisjoint(self.model_extra or ())


class _Update(BaseModel):
    update_id: _Id
    message: _Message | None = None


async def read_update(given: Any, bot: str, links: Links) -> list[Incoming]:
    """Return the update's message, if it is one that wants an answer."""
    try:
        update = _Update.model_validate(given)
    except ValidationError:
        # Telegram would deliver it again and again if it were refused.
        log.warning("An update from Telegram was not understood, and is skipped.")
        return []
    if not (message := update.message) or not message.wants_an_answer:
        return []
    received_at, chat = time.time(), message.chat.id
    text, reply = await _text_and_reply(message, links)
    # An album comes as an update for each picture, and needs one answer.
    album = message.media_group_id and f"{chat}:{message.media_group_id}"
    # A private chat has its user's id. A group is a customer of its own.
    thread = Thread("telegram", await links.customer_of(str(chat)), str(chat), message.name)
    return [
        Incoming(f"telegram:{bot}:{album or update.update_id}", thread, text, received_at, reply)
    ]


async def _text_and_reply(message: _Message, links: Links) -> tuple[str, str | None]:
    """Return the text to store, and the reply if it needs no agent."""
    command, argument = message.command
    if not command:
        return "(not text)", _TEXT_ONLY
    if (command, argument) == ("/id", ""):
        return command, f"This chat's id is {message.chat.id}."
    if command == "/start" and argument.startswith(CODE_PREFIX):
        linked = await links.redeem(argument, str(message.chat.id))
        return command, _LINKED if linked else _BAD_LINK
    if len(message.text) > limits.MESSAGE_CHARS:
        return message.text[: limits.MESSAGE_CHARS], _TOO_LONG
    return message.text, None
