"""Signing in and out, one-time links, and one's own password and language."""

import contextlib
import re
import secrets

from starlette.responses import PlainTextResponse, Response

from deskhand.errors import DeskhandError, InvalidArguments, RateLimited, Unauthorized
from deskhand.i18n.catalogs import LANGUAGE_NAMES
from deskhand.server.console.addresses import HOME, address
from deskhand.server.console.language import _, follow_reader
from deskhand.server.console.request import ConsoleRequest, Pages

pages = Pages("anyone")

_REFUSALS = (InvalidArguments, RateLimited, Unauthorized)


async def _destination(request: ConsoleRequest) -> str:
    """Return the page to go on to, which is never on another site."""
    wanted = request.asked("next")
    if re.fullmatch(rf"{HOME}/[^\s\\]*", wanted):
        return wanted
    account = await request.project.accounts.signed_in(request.session)
    # A project with mistakes must not keep anyone from signing in.
    with contextlib.suppress(DeskhandError):
        if account and account.role == "manager":
            agents = (await request.project.definition()).agents.values()
            if any(agent.handoff for agent in agents):
                return address("inbox")
    return address("data")


@pages.get("/sign-in")
async def sign_in_form(request: ConsoleRequest) -> Response:
    if request.account:
        return request.go(await _destination(request))
    return await request.show("sign_in.html", is_new=not await request.project.accounts.all())


@pages.post("/sign-in")
async def sign_in(request: ConsoleRequest) -> Response:
    given = request.sent("name"), request.sent("password"), request.client_address
    try:
        request.session = await request.project.accounts.sign_in(*given)
    except _REFUSALS as error:
        return await request.show("sign_in.html", error=error, is_new=False)
    return request.go(await _destination(request))


@pages.get("/form-token", "staff")
async def form_token(request: ConsoleRequest) -> Response:
    """Give a fresh token to a page that was opened before its reader signed in again."""
    return PlainTextResponse(request.csrf_token)


@pages.post("/sign-out", "staff")
async def sign_out(request: ConsoleRequest) -> Response:
    await request.project.accounts.sign_out(request.session)
    request.session = secrets.token_urlsafe(32)
    return request.go(address("sign-in"), _("You are signed out."))


@pages.get("/welcome")
async def welcome_form(request: ConsoleRequest) -> Response:
    name = await request.project.accounts.invited(request.asked("link"))
    return await request.show("welcome.html", name=name)


@pages.post("/welcome")
async def welcome(request: ConsoleRequest) -> Response:
    accounts, link = request.project.accounts, request.asked("link")
    try:
        request.session = await accounts.accept(
            link, request.sent("password"), request.sent("name")
        )
    except InvalidArguments as error:
        return await request.show("welcome.html", error=error, name=await accounts.invited(link))
    return request.go(await _destination(request))


@pages.get("/account", "staff")
async def own_account(request: ConsoleRequest) -> Response:
    return await request.show("account.html", languages=LANGUAGE_NAMES)


@pages.post("/account/language", "staff")
async def change_language(request: ConsoleRequest) -> Response:
    chosen = request.sent("language") or None
    await request.project.accounts.set_language(request.person, chosen)
    follow_reader(request.http, chosen)
    return request.go(address("account"), _("Language changed."))


@pages.post("/account", "staff")
async def change_password(request: ConsoleRequest) -> Response:
    given = request.person, request.sent("old"), request.sent("password"), request.client_address
    try:
        request.session = await request.project.accounts.change_password(*given)
    except _REFUSALS as error:
        return await request.show("account.html", languages=LANGUAGE_NAMES, error=error)
    return request.go(address("account"), _("Password changed. Your other devices are signed out."))
