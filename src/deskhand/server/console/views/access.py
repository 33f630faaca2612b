"""Accounts for the console, and tokens for the API."""

from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from deskhand.accounts.accounts import folded_name
from deskhand.errors import InvalidArguments
from deskhand.i18n import N_
from deskhand.server.console.addresses import address, welcome_address
from deskhand.server.console.language import _, ngettext
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("admin")

_REPEATED = N_("That form had been sent before, so nothing new was made.")


async def _is_repeat(request: ConsoleRequest) -> bool:
    """Say whether this form was sent before.

    A secret is stored nowhere, so only the answer to the POST can show it, and a reload of that
    answer sends the form again.
    """
    form_id = request.sent("form_id")
    return bool(form_id) and not await request.project.accounts.submissions.claim(form_id)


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
    if await _is_repeat(request):
        return request.go(address("accounts"), _(_REPEATED))
    name, role = request.sent("name"), request.sent("role")
    try:
        link = await request.project.accounts.invite(name, role, by=request.person)
    except InvalidArguments as error:
        return await _accounts_page(request, error=error)
    return await _accounts_page(request, link)


def _other_account(request: ConsoleRequest) -> str:
    """Return the name that was sent. Refuse the sender's own, so that an admin is always left."""
    if folded_name(request.sent("name")) == request.person:
        raise InvalidArguments("This is your own account. Only another admin can change it.")
    return request.sent("name")


@pages.post("/accounts/link")
async def new_link(request: ConsoleRequest) -> Response:
    if await _is_repeat(request):
        return request.go(address("accounts"), _(_REPEATED))
    link = await request.project.accounts.link(_other_account(request), by=request.person)
    return await _accounts_page(request, link)


@pages.post("/accounts/role")
async def change_role(request: ConsoleRequest) -> Response:
    await request.project.accounts.set_role(_other_account(request), request.sent("role"))
    if request.sent("role") == "admin":
        return request.go(address("accounts"), _("Role changed."))
    return await _go_to_tokens_left(request, _("Role changed."))


@pages.post("/accounts/remove")
async def remove(request: ConsoleRequest) -> Response:
    await request.project.accounts.remove(_other_account(request))
    return await _go_to_tokens_left(request, _("Account removed."))


async def _go_to_tokens_left(request: ConsoleRequest, notice: str) -> Response:
    """Show the tokens that a former admin made, if any. Programs may depend on them."""
    if left := await request.project.tokens.created_by(request.sent("name")):
        notice += " " + _("The tokens that it made still work.")
        return request.go(address("tokens", by=left[0].created_by), notice)
    return request.go(address("accounts"), notice)


@pages.get("/tokens")
async def tokens(request: ConsoleRequest) -> Response:
    return await _tokens_page(request)


async def _tokens_page(request: ConsoleRequest, secret: str = "", **context: Any) -> Response:
    tokens, by = request.project.tokens, request.asked("by")
    listed = await (tokens.created_by(by) if by else tokens.all())
    return await request.show("tokens.html", tokens=listed, by=by, secret=secret, **context)


@pages.post("/tokens")
async def create_token(request: ConsoleRequest) -> Response:
    if await _is_repeat(request):
        return request.go(address("tokens"), _(_REPEATED))
    per_minute = request.sent("per_minute").strip()
    try:
        secret, _token = await request.project.tokens.create(
            request.sent("role"),
            name=request.sent("name").strip() or None,
            customer=request.sent("customer").strip() or None,
            per_minute=whole_number("rate limit", per_minute) if per_minute else None,
            by=request.person,
        )
    except InvalidArguments as error:
        return await _tokens_page(request, error=error)
    request.form = FormData()
    return await _tokens_page(request, secret)


@pages.post("/tokens/revoke")
async def revoke_token(request: ConsoleRequest) -> Response:
    await request.project.tokens.revoke(request.sent("id"))
    return request.go(address("tokens", by=request.asked("by")), _("Token revoked."))


@pages.post("/tokens/revoke-all")
async def revoke_tokens_of_account(request: ConsoleRequest) -> Response:
    revoked = await request.project.tokens.revoke_created_by(request.sent("by"))
    return request.go(
        address("tokens"), ngettext("{count} token revoked.", "{count} tokens revoked.", revoked)
    )
