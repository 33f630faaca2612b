"""Accounts for the console, and tokens for the API."""

from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from deskhand.errors import InvalidArguments
from deskhand.server.console.addresses import address, welcome_address
from deskhand.server.console.visit import Pages, Visit, whole_number

pages = Pages("admin")


@pages.get("/accounts")
async def accounts(visit: Visit) -> Response:
    return await _accounts_page(visit)


async def _accounts_page(visit: Visit, link: str = "", **context: Any) -> Response:
    name, listed = visit.sent("name"), await visit.project.accounts.all()
    if link:
        link = str(visit.request.base_url).rstrip("/") + welcome_address(link)
        visit.form = FormData()
    return await visit.show("accounts.html", accounts=listed, link=link, name=name, **context)


@pages.post("/accounts")
async def invite(visit: Visit) -> Response:
    try:
        link = await visit.project.accounts.invite(visit.sent("name"), visit.sent("role"))
    except InvalidArguments as error:
        return await _accounts_page(visit, error=error)
    return await _accounts_page(visit, link)


def _another(visit: Visit) -> str:
    """So that an admin is always left."""
    if visit.sent("name").strip().lower() == visit.person:
        raise InvalidArguments("This is your own account. Only another admin can change it.")
    return visit.sent("name")


@pages.post("/accounts/link")
async def new_link(visit: Visit) -> Response:
    return await _accounts_page(visit, await visit.project.accounts.link(_another(visit)))


@pages.post("/accounts/role")
async def change_role(visit: Visit) -> Response:
    await visit.project.accounts.set_role(_another(visit), visit.sent("role"))
    return visit.go(address("accounts"), "Role changed.")


@pages.post("/accounts/remove")
async def remove(visit: Visit) -> Response:
    await visit.project.accounts.remove(_another(visit))
    return visit.go(address("accounts"), "Account removed.")


@pages.get("/tokens")
async def tokens(visit: Visit) -> Response:
    return await _tokens_page(visit)


async def _tokens_page(visit: Visit, secret: str = "", **context: Any) -> Response:
    listed = await visit.project.tokens.all()
    return await visit.show("tokens.html", tokens=listed, secret=secret, **context)


@pages.post("/tokens")
async def create_token(visit: Visit) -> Response:
    per_minute = visit.sent("per_minute").strip()
    try:
        secret, _ = await visit.project.tokens.create(
            visit.sent("role"),
            name=visit.sent("name").strip() or None,
            customer=visit.sent("customer").strip() or None,
            per_minute=whole_number("rate limit", per_minute) if per_minute else None,
        )
    except InvalidArguments as error:
        return await _tokens_page(visit, error=error)
    visit.form = FormData()
    return await _tokens_page(visit, secret)


@pages.post("/tokens/revoke")
async def revoke_token(visit: Visit) -> Response:
    await visit.project.tokens.revoke(visit.sent("id"))
    return visit.go(address("tokens"), "Token revoked.")
