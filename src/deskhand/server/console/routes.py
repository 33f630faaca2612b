"""What every console request passes through: the session, the role, and the check for forgery."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from hmac import compare_digest

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from deskhand import errors
from deskhand.project import Project
from deskhand.server.console import rendering
from deskhand.server.console.addresses import HOME, address
from deskhand.server.console.views import ALL_PAGES
from deskhand.server.console.visit import Audience, View, Visit, session_cookie
from deskhand.server.responses import refusal
from deskhand.server.turns import Turns

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SCRIPT_HEADER = "X-CSRF-Token"


def router(project: Project, turns: Turns) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    for path in ("/", HOME, f"{HOME}/"):
        routes.add_api_route(path, _home)
    routes.add_api_route(f"{HOME}/static/{{version}}/{{name}}", rendering.static_file)
    for pages in ALL_PAGES:
        for method, path, audience, view in pages.views:
            routes.add_api_route(path, _endpoint(project, turns, audience, view), methods=[method])
    routes.add_api_route(f"{HOME}/{{rest:path}}", _endpoint(project, turns, "staff", _missing))
    return routes


async def _home() -> Response:
    return RedirectResponse(address("data"))


async def _missing(visit: Visit) -> Response:
    raise errors.NotFound("There is no such page.")


def _endpoint(
    project: Project, turns: Turns, audience: Audience, view: View
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        session = request.cookies.get(session_cookie(project)) or secrets.token_urlsafe(32)
        visit = Visit(request, project, turns, session)
        try:
            response = await _guarded(visit, audience, view)
        except errors.DeskhandError as error:
            response = await _refused(visit, error)
        except HTTPException as error:
            kind = errors.ContentTooLarge if error.status_code == 413 else errors.InvalidArguments
            response = await _refused(visit, kind(error.detail))
        except ClientDisconnect:
            raise
        except Exception:
            log.exception("The console's view %s failed", view.__name__)
            failure = errors.InternalError("The server failed. Its log has the details.")
            response = await _refused(visit, failure)
        finally:
            await visit.form.close()
        # Another site's POST comes with no cookie, and a new one would sign the person out.
        if request.method == "GET" or visit.session != session:
            visit.keep_session(response)
        response.headers.update(_HEADERS)
        return response

    return endpoint


async def _guarded(visit: Visit, audience: Audience, view: View) -> Response:
    request = visit.request
    visit.account = await visit.project.accounts.signed_in(visit.session)
    if audience != "anyone" and visit.account is None:
        if request.method == "GET" and _SCRIPT_HEADER not in request.headers:
            here = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return visit.go(address("sign-in", next=None if here == address("data") else here))
        raise errors.Unauthorized("You are signed out, so nothing was done.")
    if audience == "admin" and not (visit.account and visit.account.role == "admin"):
        raise errors.Forbidden("This is for admins, and your account is a manager's.")
    if request.method == "POST":
        await _check_forgery(visit)
    return await view(visit)


async def _check_forgery(visit: Visit) -> None:
    headers = visit.request.headers
    if visit.sent_a_form:
        visit.form = await visit.request.form(max_files=0, max_fields=2000)
    token = headers.get(_SCRIPT_HEADER) or visit.sent("csrf")
    # A sibling host can plant a cookie, and so know its token. It cannot forge this header.
    from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if from_elsewhere or not compare_digest(
        token.encode(errors="replace"), visit.csrf_token.encode()
    ):
        raise errors.Forbidden(
            "This form is out of date or came from another site, so nothing was done. "
            "Go back, reload the page and try again."
        )


async def _refused(visit: Visit, error: errors.DeskhandError) -> Response:
    if visit.account is None and isinstance(error, errors.StorageUnavailable):
        # The cause may name the database's address.
        log.warning("A page could not be served: %s", error.message)
        error = errors.StorageUnavailable("The database cannot be reached. Try again later.")
    if _SCRIPT_HEADER in visit.request.headers:
        return refusal(error, HOME)
    return await visit.show("refused.html", error=error)
