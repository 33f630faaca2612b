"""Accounts for the console, and tokens for the API."""

from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from deskhand.errors import InvalidArguments
from deskhand.server.console.addresses import address, welcome_address
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("admin")


@pages.get("/accounts")
async def accounts(request: ConsoleRequest) -> Response:
    return await _accounts_page(request)


async def _accounts_page(request: ConsoleRequest, link: str = "", **context: Any) -> Response:
    name, listed = request.sent("name"), await request.project.accounts.all()
    if link:
        link = str(request.http.base_url).rstrip("/") + welcome_address(link)
        request.form = FormData()
    return await request.show("accounts.html", accounts=listed, link=link, name=name, **context)


@pages.post("/accounts")
async def invite(request: ConsoleRequest) -> Response:
    try:
        link = await request.project.accounts.invite(request.sent("name"), request.sent("role"))
    except InvalidArguments as error:
        return await _accounts_page(request, error=error)
    return await _accounts_page(request, link)


def _another(request: ConsoleRequest) -> str:
    """So that an admin is always left."""
    if request.sent("name").strip().lower() == request.person:
        raise InvalidArguments("This is your own account. Only another admin can change it.")
    return request.sent("name")


@pages.post("/accounts/link")
async def new_link(request: ConsoleRequest) -> Response:
    return await _accounts_page(request, await request.project.accounts.link(_another(request)))


@pages.post("/accounts/role")
async def change_role(request: ConsoleRequest) -> Response:
    await request.project.accounts.set_role(_another(request), request.sent("role"))
    return request.go(address("accounts"), "Role changed.")


@pages.post("/accounts/remove")
async def remove(request: ConsoleRequest) -> Response:
    await request.project.accounts.remove(_another(request))
    return request.go(address("accounts"), "Account removed.")


@pages.get("/tokens")
async def tokens(request: ConsoleRequest) -> Response:
    return await _tokens_page(request)


async def _tokens_page(request: ConsoleRequest, secret: str = "", **context: Any) -> Response:
    listed = await request.project.tokens.all()
    return await request.show("tokens.html", tokens=listed, secret=secret, **context)


@pages.post("/tokens")
async def create_token(request: ConsoleRequest) -> Response:
    per_minute = request.sent("per_minute").strip()
    try:
        secret, _ = await request.project.tokens.create(
            request.sent("role"),
            name=request.sent("name").strip() or None,
            customer=request.sent("customer").strip() or None,
            per_minute=whole_number("rate limit", per_minute) if per_minute else None,
        )
    except InvalidArguments as error:
        return await _tokens_page(request, error=error)
    request.form = FormData()
    return await _tokens_page(request, secret)


@pages.post("/tokens/revoke")
async def revoke_token(request: ConsoleRequest) -> Response:
    await request.project.tokens.revoke(request.sent("id"))
    return request.go(address("tokens"), "Token revoked.")
