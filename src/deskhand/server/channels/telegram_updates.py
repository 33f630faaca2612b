"""What a Telegram update means for the inbox."""

import logging
import time
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deskhand.channels import BudgetSpent
from deskhand.channels.telegram.links import CODE_PREFIX
from deskhand.config.channels import TelegramSettings
from deskhand.errors import InvalidArguments, RateLimited
from deskhand.project import Project

log = logging.getLogger(__name__)

_TEXT_ONLY = "Sorry, I can only read text. Please type your message."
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


class _Chat(BaseModel):
    id: _Id
    type: str


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    chat: _Chat
    sender: _User | None = Field(default=None, alias="from")
    text: str = ""
    media_group_id: Annotated[str, Field(pattern=r"^[\w-]{1,40}$")] | None = None

    @property
    def user(self) -> int:
        return (self.sender or self.chat).id

    @property
    def command(self) -> tuple[str, str]:
        """Its first word without the bot's name, and the rest."""
        first, _, rest = self.text.strip().partition(" ")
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


async def receive(project: Project, settings: TelegramSettings, given: Any) -> None:
    """When this returns, the update may be acknowledged."""
    try:
        update = _Update.model_validate(given)
    except ValidationError:
        # Telegram would deliver it again and again if it were refused.
        log.warning("An update from Telegram was not understood, and is skipped.")
        return
    if not (message := update.message) or not message.wants_an_answer:
        return
    text, reply = await _read(project, message)
    bot, chat = project.telegram.bot(settings).id, message.chat.id
    # An album comes as an update for each picture, and needs one answer.
    album = message.media_group_id and f"{chat}:{message.media_group_id}"
    id = f"telegram:{bot}:{album or update.update_id}"
    where = {
        "channel": "telegram",
        "conversation": f"telegram:{chat}",
        "customer": await project.telegram.links.customer_of(message.user),
        "address": str(chat),
    }
    inbox, agent = project.inbox, settings.agent
    try:
        try:
            await inbox.accept(id=id, agent=agent, text=text, reply=reply, **where)
        except (BudgetSpent, InvalidArguments) as refusal:
            await inbox.accept(id=id, agent=agent, text="(refused)", reply=refusal.message, **where)
    except RateLimited as refusal:
        once_a_minute = f"telegram:{bot}:{chat}:slow:{time.time() // 60:.0f}"
        await inbox.post(id=once_a_minute, text=refusal.message, **where)


async def _read(project: Project, message: _Message) -> tuple[str, str | None]:
    """The text to store, and the reply if it needs no agent."""
    command, argument = message.command
    if not command:
        return "(not text)", _TEXT_ONLY
    if (command, argument) == ("/id", ""):
        return command, f"This chat's id is {message.chat.id}."
    if command == "/start" and argument.startswith(CODE_PREFIX):
        linked = await project.telegram.links.redeem(argument, message.user)
        return command, _LINKED if linked else _BAD_LINK
    return message.text, None
