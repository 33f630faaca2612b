"""How Telegram's updates reach us, by polling or by a webhook, and the API for links."""

import asyncio
import contextlib
import hmac
import json
import logging
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit

from fastapi import APIRouter, Request
from pydantic import BaseModel

from deskhand.background import repeat, stop
from deskhand.channels.telegram import BotFault
from deskhand.config.channels import WEBHOOK_SECRET, TelegramSettings, TelegramWebhook
from deskhand.errors import DeskhandError, InvalidJson, InvalidProject, NotFound, Unauthorized
from deskhand.project import Project
from deskhand.server.channels.telegram_updates import receive
from deskhand.server.routing import ERRORS, STAFF, Body, api_router

log = logging.getLogger(__name__)

_ROUTE = "/channels/{project}/telegram"
_SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
_POLL_SECONDS = 25
_WANTED = ["message"]


async def _settings(project: Project) -> TelegramSettings | None:
    """A token that is set to nothing turns the channel off."""
    settings = (await project.definition()).settings.channels.telegram
    return settings if settings and project.environment.fill(settings.token).strip() else None


def _secret(project: Project, webhook: TelegramWebhook) -> str:
    if not WEBHOOK_SECRET.fullmatch(secret := project.environment.fill(webhook.secret).strip()):
        raise InvalidProject(
            "channels.telegram.webhook.secret must be 1 to 256 of A-Z, a-z, 0-9, '_' and '-'."
        )
    return secret


async def work(project: Project) -> None:
    """Until it is cancelled. One replica at a time polls, or sets the webhook."""
    heartbeat = await project.runs.heartbeat()
    listening: dict[TelegramSettings, asyncio.Task[None]] = {}

    async def follow() -> None:
        settings = await _settings(project)
        leads = settings and await project.telegram.take_lead(heartbeat.id, heartbeat.living)
        for old in [old for old in listening if old != settings or not leads]:
            await stop(listening.pop(old))
            if old.webhook and not settings:
                await project.telegram.bot(old).call("deleteWebhook")
        if settings and leads and not listening:
            listening[settings] = asyncio.create_task(repeat(_Listener(project, settings).step))

    try:
        await repeat(follow, 1)
    finally:
        await stop(*listening.values())
        with contextlib.suppress(DeskhandError):
            await project.telegram.give_up_lead(heartbeat.id)


class _Listener:
    def __init__(self, project: Project, settings: TelegramSettings) -> None:
        self._project = project
        self._settings = settings
        self._polling = False
        self._confirming: dict[str, int] = {}

    async def step(self) -> None:
        bot = self._project.telegram.bot(self._settings)
        if webhook := self._settings.webhook:
            url, secret = self._url(webhook), _secret(self._project, webhook)
            await bot.call("setWebhook", url=url, secret_token=secret, allowed_updates=_WANTED)
            log.info("Telegram will deliver to the webhook.")
            await asyncio.Event().wait()
        if not self._polling:
            await bot.call("deleteWebhook")
            self._polling = True
            log.info("Polling Telegram.")
        try:
            updates = await bot.call(
                "getUpdates", timeout=_POLL_SECONDS, allowed_updates=_WANTED, **self._confirming
            )
        except BotFault as fault:
            self._polling = not (fault.status == 409 and "webhook" in fault.message)
            raise
        # An offset is used once, since ids may start anew after a quiet week.
        self._confirming = {}
        for update in updates:
            await receive(self._project, self._settings, update)
            self._confirming = {"offset": update["update_id"] + 1}
        # Whatever stands in for the API may not hold a poll open.
        await asyncio.sleep(0 if updates else 0.1)

    def _url(self, webhook: TelegramWebhook) -> str:
        url = self._project.environment.fill(webhook.url).strip()
        if urlsplit(url).path.strip("/"):
            return url
        return url.rstrip("/") + _ROUTE.format(project=quote(self._project.name))


def router(project: Project) -> APIRouter:
    routes = APIRouter(tags=["Telegram"], responses=ERRORS)

    @routes.post(_ROUTE.format(project=project.name))
    async def receive_telegram_update(request: Request) -> dict[str, bool]:
        """For Telegram itself, which sends the webhook's secret in a header."""
        settings = await _settings(project)
        if not (settings and settings.webhook):
            raise NotFound("This project has no Telegram webhook. See channels.telegram.webhook.")
        sent = request.headers.get(_SECRET_HEADER, "")
        if not hmac.compare_digest(sent.encode(), _secret(project, settings.webhook).encode()):
            raise Unauthorized(f"Send the webhook's secret as {_SECRET_HEADER}.")
        try:
            update = json.loads(await request.body())
        except (ValueError, RecursionError):
            raise InvalidJson("The body is not JSON. Send a Telegram update.") from None
        await receive(project, settings, update)
        return {"ok": True}

    return routes


class LinkWanted(Body):
    customer: str


class Link(BaseModel):
    url: str
    code: str
    expires_at: datetime


def links_router(project: Project) -> APIRouter:
    routes = api_router(project, STAFF, tag="Telegram")

    @routes.post("/telegram/links", status_code=201)
    async def create_telegram_link(body: LinkWanted) -> Link:
        """The first Telegram user to open the link becomes this customer."""
        if not (settings := await _settings(project)):
            raise NotFound("This project has no Telegram bot. Set up channels.telegram.")
        username = await project.telegram.bot(settings).username()
        code, expires_at = await project.telegram.links.new_code(body.customer)
        url = f"https://t.me/{username}?start={code}"
        return Link(url=url, code=code, expires_at=datetime.fromtimestamp(expires_at, UTC))

    @routes.delete("/telegram/links")
    async def remove_telegram_links(customer: str) -> dict[str, int]:
        """Unlink a customer's Telegram users, and void their unused links."""
        return {"removed": await project.telegram.links.remove(customer)}

    return routes
