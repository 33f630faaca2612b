"""Makes Telegram's updates arrive: one replica at a time polls, or sets the webhook."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from deskhand.background import repeat, stop
from deskhand.channels.channel import ChannelContext
from deskhand.channels.telegram.backlog import Backlog
from deskhand.channels.telegram.bot import Bot, BotFault
from deskhand.channels.telegram.settings import TelegramSettings, TelegramWebhook
from deskhand.channels.telegram.updates import Update
from deskhand.errors import DeskhandError
from deskhand.processes.heartbeat import Heartbeat

log = logging.getLogger(__name__)

_NAME = "telegram"
_POLL_SECONDS = 25
_WANTED = ["message", "callback_query"]


@dataclass(frozen=True)
class Listener:
    context: ChannelContext
    webhook_path: str
    settings: Callable[[], Awaitable[TelegramSettings | None]]
    bot: Callable[[TelegramSettings], Bot]
    store: Callable[[Update, TelegramSettings], Awaitable[None]]
    """It stores an update, which may be confirmed on return."""

    async def work(self) -> None:
        """Follow the live settings until cancelled."""
        heartbeat = await self.context.heartbeat()
        listening: dict[TelegramSettings, asyncio.Task[None]] = {}
        listening_with = ""

        async def follow() -> None:
            nonlocal listening_with
            settings = await self.settings()
            # Telegram must be told of a token or a secret that has changed in `.env`.
            filled = settings and self.context.environment.fill_known(settings.model_dump_json())
            leads = settings and await self._take_lead(heartbeat)
            for old in [old for old in listening if filled != listening_with or not leads]:
                await stop(listening.pop(old))
                if old.webhook and not settings:
                    await self.bot(old).call("deleteWebhook")
            if settings and leads and not listening:
                listening_with = filled or ""
                listening[settings] = asyncio.create_task(self._listen(settings))

        try:
            await self._repeat(follow, 1)
        finally:
            await stop(*listening.values())
            with contextlib.suppress(DeskhandError):
                await self.context.log.database.execute(
                    "DELETE FROM telegram_pollers WHERE project = ? AND worker = ?",
                    *(self.context.log.project, heartbeat.id),
                )

    async def _repeat(self, job: Callable[[], Awaitable[None]], pause_seconds: float = 0) -> None:
        async def noted() -> None:
            async with self.context.log.channel_events.noting_failure(_NAME):
                await job()

        await repeat(noted, pause_seconds)

    async def _note_contact(self) -> None:
        await self.context.log.channel_events.note(_NAME, "connected")

    async def _take_lead(self, heartbeat: Heartbeat) -> bool:
        """Say whether this process is the one to listen. It becomes so if no living one is."""
        database, project = self.context.log.database, self.context.log.project
        found = await database.fetch(
            "SELECT worker FROM telegram_pollers WHERE project = ?", project
        )
        leader: str = found[0][0] if found else ""
        if leader == heartbeat.id or leader in await heartbeat.living():
            return leader == heartbeat.id
        taken = await database.execute(
            "INSERT INTO telegram_pollers (project, worker) VALUES (?, ?) ON CONFLICT (project)"
            " DO UPDATE SET worker = excluded.worker WHERE telegram_pollers.worker = ?"
            " RETURNING worker",
            *(project, heartbeat.id, leader),
        )
        return bool(taken)

    async def _listen(self, settings: TelegramSettings) -> None:
        if webhook := settings.webhook:
            await self._repeat(lambda: self._set_webhook(settings, webhook))
        else:
            await self._poll(settings)

    async def _set_webhook(self, settings: TelegramSettings, webhook: TelegramWebhook) -> None:
        environment = self.context.environment
        url, secret = environment.fill(webhook.url).strip(), webhook.filled_secret(environment)
        if not urlsplit(url).path.strip("/"):
            url = url.rstrip("/") + quote(self.webhook_path)
        bot = self.bot(settings)
        await bot.call("setWebhook", url=url, secret_token=secret, allowed_updates=_WANTED)
        log.info("Telegram will deliver to the webhook.")
        await self._note_contact()
        await asyncio.Event().wait()

    async def _poll(self, settings: TelegramSettings) -> None:
        may_have_webhook, confirming = True, dict[str, Any]()
        backlog = Backlog(lambda update: self.store(update, settings))

        async def poll_once() -> None:
            nonlocal may_have_webhook, confirming
            bot = self.bot(settings)
            if may_have_webhook:
                await bot.call("deleteWebhook")
                may_have_webhook = False
                log.info("Polling Telegram.")
                await self._note_contact()
            try:
                updates = await bot.call(
                    "getUpdates", timeout=_POLL_SECONDS, allowed_updates=_WANTED, **confirming
                )
            except BotFault as fault:
                may_have_webhook = fault.status == 409 and "webhook" in fault.message
                raise
            await self._note_contact()
            # An offset is used once, since ids may start anew after a quiet week.
            confirming = {}
            if updates:
                confirming = {"offset": await backlog.take(updates)}
            # Whatever stands in for the API may not hold a poll open.
            await asyncio.sleep(0 if updates else 0.1)

        try:
            await self._repeat(poll_once)
        finally:
            await backlog.close()
