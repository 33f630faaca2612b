"""Signing in and out, one-time links, and one's own password."""

import re
import secrets

from starlette.responses import PlainTextResponse, Response

from deskhand.errors import InvalidArguments, RateLimited, Unauthorized
from deskhand.server.console.addresses import HOME, address
from deskhand.server.console.visit import Pages, Visit

pages = Pages("anyone")

_REFUSALS = (InvalidArguments, RateLimited, Unauthorized)


def _destination(visit: Visit) -> str:
    """Never another site."""
    wanted = visit.asked("next")
    return wanted if re.fullmatch(rf"{HOME}/[^\s\\]*", wanted) else address("data")


@pages.get("/sign-in")
async def sign_in_form(visit: Visit) -> Response:
    if visit.account:
        return visit.go(_destination(visit))
    return await visit.show("sign_in.html", is_new=not await visit.project.accounts.all())


@pages.post("/sign-in")
async def sign_in(visit: Visit) -> Response:
    given = visit.sent("name"), visit.sent("password"), visit.client_address
    try:
        visit.session = await visit.project.accounts.sign_in(*given)
    except _REFUSALS as error:
        return await visit.show("sign_in.html", error=error, is_new=False)
    return visit.go(_destination(visit))


@pages.get("/form-token", "staff")
async def form_token(visit: Visit) -> Response:
    """For a page that was opened before its reader signed in again."""
    return PlainTextResponse(visit.csrf_token)


@pages.post("/sign-out", "staff")
async def sign_out(visit: Visit) -> Response:
    await visit.project.accounts.sign_out(visit.session)
    visit.session = secrets.token_urlsafe(32)
    return visit.go(address("sign-in"), "You are signed out.")


@pages.get("/welcome")
async def welcome_form(visit: Visit) -> Response:
    name = await visit.project.accounts.invited(visit.asked("link"))
    return await visit.show("welcome.html", name=name)


@pages.post("/welcome")
async def welcome(visit: Visit) -> Response:
    accounts, link = visit.project.accounts, visit.asked("link")
    try:
        visit.session = await accounts.accept(link, visit.sent("password"), visit.sent("name"))
    except InvalidArguments as error:
        return await visit.show("welcome.html", error=error, name=await accounts.invited(link))
    return visit.go(address("data"))


@pages.get("/account", "staff")
async def own_account(visit: Visit) -> Response:
    return await visit.show("account.html")


@pages.post("/account", "staff")
async def change_password(visit: Visit) -> Response:
    given = visit.person, visit.sent("old"), visit.sent("password"), visit.client_address
    try:
        visit.session = await visit.project.accounts.change_password(*given)
    except _REFUSALS as error:
        return await visit.show("account.html", error=error)
    return visit.go(address("account"), "Password changed. Your other devices are signed out.")
