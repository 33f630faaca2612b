"""Routes that need a token. The check comes before the body or any parameter is looked at."""

from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import MutableHeaders

from deskhand import limits
from deskhand.accounts.tokens import Role, Token
from deskhand.errors import (
    Forbidden,
    Unauthorized,
)
from deskhand.http.bodies import ERRORS
from deskhand.http.large_bodies import HeldBody, LargeBodies
from deskhand.http.rates import Rates
from deskhand.project import Project

FORM = "application/x-www-form-urlencoded"
_TAKE_FILES = ("/messages", "/chat/completions")

IdempotencyKey = Annotated[
    str | None, Header(description="A repeat with the same key gives the first result.")
]

FindToken = Callable[[str], Awaitable[Token | None]]

_rates: WeakKeyDictionary[Project, Rates] = WeakKeyDictionary()
_large_bodies: WeakKeyDictionary[Project, LargeBodies] = WeakKeyDictionary()


class _Rest(PathConvertor):
    """Matches as `path` does, and also a line break, so that the route can say what is wrong."""

    regex = "(?s:.*)"


register_url_convertor("rest", _Rest())


async def _authorize(
    project: Project,
    request: Request,
    find: FindToken,
    roles: Collection[Role],
    *,
    for_customers: bool,
) -> None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    token = await find(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        raise Unauthorized(
            "Send a valid token as 'Authorization: Bearer TOKEN'. See 'deskhand token create'."
        )
    named = request.path_params.get("project", project.name)
    if token.project != project.tokens.project or named != project.name:
        raise Forbidden("This token, this address and this server are not all of one project.")
    if token.role not in roles:
        raise Forbidden(
            f"This needs the role {' or '.join(roles)}, and the token has {token.role}."
        )
    if token.customer and not for_customers:
        raise Forbidden("This token is bound to one customer, so it can only reach agents.")
    if per_minute := token.per_minute or (token.customer and limits.CUSTOMER_TOKEN_PER_MINUTE):
        _rates.setdefault(project, Rates()).spend(token.id, per_minute)
    request.scope["token"] = token


def _with_form_as_json(request: Request) -> Request:
    """Read a form as JSON, since curl and urllib call every body a form by default."""
    if not request.headers.get("content-type", "").startswith(FORM):
        return request
    MutableHeaders(scope=request.scope)["content-type"] = "application/json"
    return Request(request.scope, request.receive)


def api_router(
    project: Project,
    roles: Collection[Role],
    *,
    prefix: str = "/api/projects/{project}",
    tag: str | None = None,
    for_customers: bool = False,
    find_token: FindToken | None = None,
) -> APIRouter:
    """Make a guarded router. With `for_customers`, its routes must use `customer_for`."""
    find = find_token or project.tokens.find

    class GuardedRoute(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            extra: dict[str, Any] = {"security": [{"token": []}], "x-roles": list(roles)}
            if "{project}" in path:
                name = {"type": "string", "enum": [project.name]}
                extra["parameters"] = [
                    {"name": "project", "in": "path", "required": True, "schema": name}
                ]
            options["openapi_extra"] = extra | (options.get("openapi_extra") or {})
            super().__init__(path, endpoint, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                await _authorize(project, request, find, roles, for_customers=for_customers)
                request = _with_form_as_json(request)
                if request.method != "POST" or not self.path.endswith(_TAKE_FILES):
                    return await handle(request)
                bodies = _large_bodies.setdefault(
                    project, LargeBodies(limits.MESSAGE_BYTES_IN_FLIGHT)
                )
                held = HeldBody(bodies, request.scope["token"].id)
                with held:
                    return await handle(await held.read(request))

            return guarded

    return APIRouter(
        prefix=prefix, route_class=GuardedRoute, tags=[tag] if tag else None, responses=ERRORS
    )
