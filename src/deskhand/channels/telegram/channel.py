"""Telegram as a `Channel`."""

from __future__ import annotations

import hmac
import re
from functools import cached_property
from typing import TYPE_CHECKING

from deskhand import limits
from deskhand.channels import markdown
from deskhand.channels.channel import Channel
from deskhand.channels.telegram.bot import Bot
from deskhand.channels.telegram.sending import Sender
from deskhand.channels.telegram.settings import TelegramSettings
from deskhand.conversations.conversation import Conversation, Thread
from deskhand.conversations.delivery import Delivery
from deskhand.errors import NotFound, SendFailed, Unauthorized
from deskhand.i18n import N_

if TYPE_CHECKING:
    from starlette.requests import Request

    from deskhand.channels.telegram.updates import Update
    from deskhand.conversations.inbox import Incoming

_SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
_CHAT = re.compile(r"-?[0-9]{1,18}|@\w+", re.ASCII)


class Telegram(Channel[TelegramSettings]):
    name = "telegram"
    customer_prefix = "telegram:"
    settings_type = TelegramSettings
    part_units = limits.TELEGRAM_PART_UNITS
    features = frozenset({"typing", "buttons", "links", "account"})
    markup = markdown.TELEGRAM
    how_to_connect = N_(
        "A bot needs none: the server asks Telegram for messages. For a busy bot, "
        "enter this address under More settings, and the server gives it to Telegram."
    )

    @cached_property
    def _usernames(self) -> dict[str, str]:
        return {}

    async def settings(self) -> TelegramSettings | None:
        """A token that is set to nothing turns the channel off."""
        settings = await super().settings()
        return settings if settings and self.filled(settings.token) else None

    def bot(self, settings: TelegramSettings) -> Bot:
        api_url, token = self.filled(settings.api_url), self.filled(settings.token)
        return Bot(self.context.http_client(), api_url, token)

    async def receive(self, request: Request, settings: TelegramSettings) -> list[Incoming]:
        from deskhand.channels.telegram.updates import Reader, parse
        from deskhand.channels.webhooks import json_body

        if not settings.webhook:
            raise NotFound("This project has no Telegram webhook. See channels.telegram.webhook.")
        secret = settings.webhook.filled_secret(self.context.environment)
        if not hmac.compare_digest(
            request.headers.get(_SECRET_HEADER, "").encode(), secret.encode()
        ):
            raise Unauthorized(f"Send the webhook's secret as {_SECRET_HEADER}.")
        update = parse(await json_body(request))
        incoming = update and await Reader(self, self.bot(settings)).read(update)
        return [incoming] if incoming else []

    async def listen(self) -> None:
        from deskhand.channels.telegram.listening import Listener

        listener = Listener(self.context, self.webhook_path, self.settings, self.bot, self._store)
        await listener.work()

    async def _store(self, update: Update, settings: TelegramSettings) -> None:
        from deskhand.channels.telegram.updates import Reader

        if incoming := await Reader(self, self.bot(settings)).read(update):
            await self.accept(incoming, settings)

    async def thread_of(self, to: str, *, is_customer: bool) -> Thread:
        # A bad token is the sender's to hear of at once, and not after a minute of tries.
        self.bot(await self.required_settings())
        chat = self.links.user_named(to) or to
        if chat == to and (user := await self.links.user_of(to)):
            return Thread(self.name, to, user)
        if (chat == to and is_customer) or not _CHAT.fullmatch(chat):
            raise SendFailed(
                f"The customer {to!r} is not linked to a Telegram user. Give them a link first, "
                "or send to telegram:ID."
            )
        chat = chat if chat.startswith("@") else str(int(chat))
        return Thread(self.name, await self.links.customer_of(chat), chat)

    async def deliver(self, delivery: Delivery) -> None:
        bot, is_reply = self.bot(await self.required_settings()), bool(delivery.message.answers)
        await Sender.to(bot, delivery.conversation, is_reply).deliver(delivery)

    async def show_typing(self, conversation: Conversation) -> None:
        await Sender.to(self.bot(await self.required_settings()), conversation).show_typing()

    async def account_name(self, settings: TelegramSettings) -> str:
        return f"@{(await self.bot(settings).call('getMe'))['username']}"

    async def link_url(self, code: str, settings: TelegramSettings) -> str:
        if (bot := self.bot(settings)).id not in self._usernames:
            self._usernames[bot.id] = (await bot.call("getMe"))["username"]
        return f"https://t.me/{self._usernames[bot.id]}?start={code}"
