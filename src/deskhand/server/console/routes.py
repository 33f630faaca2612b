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
from deskhand.http.responses import refusal
from deskhand.project import Project
from deskhand.server.console import rendering
from deskhand.server.console.addresses import HOME, address
from deskhand.server.console.error_texts import for_script
from deskhand.server.console.language import follow_reader
from deskhand.server.console.request import Audience, ConsoleRequest, View, session_cookie
from deskhand.server.console.views import ALL_PAGES
from deskhand.server.turns import Turns

log = logging.getLogger(__name__)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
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
    """Lead to the entrance, which sends whoever is signed in on to their first page."""
    return RedirectResponse(address("sign-in"))


async def _missing(request: ConsoleRequest) -> Response:
    raise errors.NotFound("There is no such page.")


def _endpoint(
    project: Project, turns: Turns, audience: Audience, view: View
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(http: Request) -> Response:
        session = http.cookies.get(session_cookie(project)) or secrets.token_urlsafe(32)
        request = ConsoleRequest(http, project, turns, session)
        follow_reader(http)
        try:
            response = await _guarded(request, audience, view)
        except errors.DeskhandError as error:
            response = await _refused(request, error)
        except HTTPException as error:
            kind = errors.ContentTooLarge if error.status_code == 413 else errors.InvalidArguments
            response = await _refused(request, kind(error.detail))
        except ClientDisconnect:
            raise
        except Exception:
            log.exception("The console's view %s failed", view.__name__)
            failure = errors.InternalError("The server failed. Its log has the details.")
            response = await _refused(request, failure)
        finally:
            await request.form.close()
        # Another site's POST comes with no cookie, and a new one would sign the person out.
        if http.method == "GET" or request.session != session:
            request.keep_session(response)
        # An attachment comes with a stricter policy of its own.
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.update(_HEADERS)
        return response

    return endpoint


async def _guarded(request: ConsoleRequest, audience: Audience, view: View) -> Response:
    http = request.http
    request.account = await request.project.accounts.signed_in(request.session)
    if request.account:
        follow_reader(http, request.account.language)
    if audience != "anyone" and request.account is None:
        if http.method == "GET" and _SCRIPT_HEADER not in http.headers:
            here = f"{http.url.path}?{http.url.query}".removesuffix("?")
            return request.go(address("sign-in", next=here))
        raise errors.Unauthorized("You are signed out, so nothing was done.")
    if audience == "admin" and not request.is_admin:
        raise errors.Forbidden("This is for admins, and your account is a manager's.")
    if http.method == "POST":
        await _check_forgery(request)
    return await view(request)


async def _check_forgery(request: ConsoleRequest) -> None:
    headers = request.http.headers
    if request.sent_a_form and not request.announces_files:
        request.form = await request.http.form(max_files=0, max_fields=2000)
    token = headers.get(_SCRIPT_HEADER) or request.sent("csrf")
    # A sibling host can plant a cookie, and so know its token. It cannot forge this header.
    from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if from_elsewhere or not compare_digest(
        token.encode(errors="replace"), request.csrf_token.encode()
    ):
        raise errors.Forbidden(
            "This form is out of date or came from another site, so nothing was done. "
            "Go back, reload the page and try again."
        )


async def _refused(request: ConsoleRequest, error: errors.DeskhandError) -> Response:
    if request.account is None and isinstance(error, errors.StorageUnavailable):
        # The cause may name the database's address.
        log.warning("A page could not be served: %s", error.message)
        error = errors.StorageUnavailable("The database cannot be reached. Try again later.")
    if _SCRIPT_HEADER in request.http.headers:
        return refusal(for_script(error), HOME)
    return await request.show("refused.html", error=error)
