"""The API by which a shop links a Telegram user to one of its customers."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import BaseModel

from deskhand.channels.telegram.bot import Bot
from deskhand.channels.telegram.links import Links
from deskhand.http.bodies import Body


class LinkWanted(Body):
    customer: str


class Link(BaseModel):
    url: str
    code: str
    expires_at: datetime


def add_link_routes(routes: APIRouter, links: Links, bot_of: Callable[[], Awaitable[Bot]]) -> None:
    usernames: dict[str, str] = {}

    @routes.post("/telegram/links", status_code=201)
    async def create_telegram_link(body: LinkWanted) -> Link:
        """The first Telegram user to open the link becomes this customer."""
        if (bot := await bot_of()).id not in usernames:
            usernames[bot.id] = (await bot.call("getMe"))["username"]
        code, expires_at = await links.new_code(body.customer)
        url = f"https://t.me/{usernames[bot.id]}?start={code}"
        return Link(url=url, code=code, expires_at=datetime.fromtimestamp(expires_at, UTC))

    @routes.delete("/telegram/links")
    async def remove_telegram_links(customer: str) -> dict[str, int]:
        """Unlink a customer's Telegram users, and void their unused links."""
        return {"removed": await links.remove(customer)}
