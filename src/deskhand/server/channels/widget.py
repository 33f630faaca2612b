"""The site widget: its script, and the routes that the script calls."""

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import StreamingResponse

from deskhand import limits
from deskhand.channels import Entry
from deskhand.config.channels import WidgetSettings, parse_origin
from deskhand.errors import (
    DeskhandError,
    Forbidden,
    InvalidArguments,
    InvalidProject,
    NotFound,
    RateLimited,
    Recorded,
    Unauthorized,
)
from deskhand.project import Project
from deskhand.server.channels import visitors
from deskhand.server.channels.visitors import Visitor
from deskhand.server.rates import Rates
from deskhand.server.responses import Json, event, refusal, status_of

log = logging.getLogger(__name__)

_Handler = Callable[[Request, WidgetSettings], Awaitable[Response]]

_RATE_SLOTS = 2**17
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "7200",
}


class _Message(BaseModel, extra="forbid"):
    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    text: str


def router(project: Project) -> APIRouter:
    widget, routes = _Widget(project), APIRouter(include_in_schema=False)
    routes.add_api_route("/widget.js", _serve_script, methods=["GET", "HEAD"])
    for method, path, handler in (
        ("GET", "/widget/settings", widget.settings),
        ("GET", "/widget/messages", widget.thread),
        ("POST", "/widget/messages", widget.accept),
        ("GET", "/widget/messages/{id}/reply", widget.stream),
        ("OPTIONS", "/widget/messages", _preflight),
        ("OPTIONS", "/widget/messages/{id}/reply", _preflight),
    ):
        routes.add_api_route(path, widget.for_listed_origins(handler), methods=[method])
    return routes


@cache
def _script() -> tuple[bytes, str]:
    """One file in one scope, with its ETag. The styles are in it, so a page needs no style-src."""
    static = files(__package__) / "static"
    styles = json.dumps((static / "widget.css").read_text("utf-8"))
    code = "\n".join(
        (static / f"{name}.js").read_text("utf-8") for name in ("thread", "view", "start")
    )
    script = f'(() => {{\n"use strict";\nconst STYLES = {styles};\n{code}}})();\n'.encode()
    return script, f'"{sha256(script).hexdigest()[:16]}"'


async def _serve_script(request: Request) -> Response:
    script, etag = _script()
    headers = {
        "ETag": etag,
        "Cache-Control": "public, max-age=300",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(script, headers=headers, media_type="text/javascript")


async def _preflight(request: Request, settings: WidgetSettings) -> Response:
    return Response(status_code=204, headers=_PREFLIGHT)


def _origin_of(request: Request) -> str:
    """A browser sends no Origin with a GET to the page's own origin, as behind the shop's proxy."""
    referring = "/".join(request.headers.get("referer", "").split("/")[:3])
    return request.headers.get("origin", referring)


def _public_refusal(error: DeskhandError, path: str) -> Response:
    """What went wrong on our side is for the log, not for a visitor."""
    status = 500 if isinstance(error, InvalidProject) else status_of(error)
    if status >= 500:
        log.warning("The widget could not serve a request: %s", error.message)
        error = Recorded({"code": error.code, "message": "The chat is unavailable. Try again."})
    return refusal(error, path, status)


def _shown(entry: Entry, visitor: Visitor) -> dict[str, Any]:
    id = None if entry.text is None else entry.id.removeprefix(visitor.id_prefix)
    return {"number": entry.number, "id": id, "text": entry.text, "reply": entry.reply}


class _Widget:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._reads = Rates()
        self._messages = Rates()

    def for_listed_origins(self, handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
        """Errors are rendered here, since a page can read one only with these headers on it."""

        async def endpoint(request: Request) -> Response:
            headers = {"Vary": "Origin", "Cache-Control": "no-store"}
            try:
                settings = (await self._project.definition()).settings.channels.widget
                if settings is None:
                    raise NotFound("There is no widget. Add channels.widget, and publish.")
                if (origin := _origin_of(request)) not in self._origins(settings):
                    raise Forbidden("Add this page's origin to channels.widget.origins.")
                headers["Access-Control-Allow-Origin"] = origin
                headers["Access-Control-Expose-Headers"] = "Retry-After"
                response = await handler(request, settings)
            except DeskhandError as error:
                response = _public_refusal(error, request.url.path)
            response.headers.update(headers)
            return response

        return endpoint

    def _origins(self, settings: WidgetSettings) -> set[str]:
        """One that is unset or misspelt lets nobody in, and keeps nobody else out."""
        origins = set()
        for written in settings.origins:
            with suppress(ValueError):
                origins.add(parse_origin(self._project.environment.fill_known(written)))
        return origins

    def _visitor(self, request: Request, settings: WidgetSettings) -> Visitor:
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "visitor":
            return visitors.anonymous(credential)
        if scheme.lower() == "identity":
            secret = self._project.environment.fill(settings.secret or "")
            return visitors.signed(unquote(credential), secret)
        raise Unauthorized("Send 'Authorization: Visitor KEY' or 'Authorization: Identity …'.")

    @staticmethod
    def _spend(rates: Rates, request: Request, per_minute: int) -> None:
        # Slots bound the memory. Python salts the hash, so nobody can aim at another's slot.
        network = visitors.network_of(request.client.host if request.client else "")
        rates.spend(str(hash(network) % _RATE_SLOTS), per_minute)

    async def _has_sent(self, visitor: Visitor, id: str) -> bool:
        thread = await self._project.inbox.thread(visitor.conversation)
        return any(entry.id == id for entry in thread)

    async def settings(self, request: Request, settings: WidgetSettings) -> Response:
        fill = self._project.environment.fill_known
        texts = {"title": fill(settings.title), "greeting": fill(settings.greeting)}
        return Json({**texts, "message_chars": limits.MESSAGE_CHARS})

    async def thread(self, request: Request, settings: WidgetSettings) -> Response:
        visitor, after = self._visitor(request, settings), request.query_params.get("after", "0")
        if not (after.isascii() and after.isdigit() and len(after) <= 18):
            raise InvalidArguments("'after' must be the number of a message.")
        self._spend(self._reads, request, limits.WIDGET_READS_PER_MINUTE)
        entries = await self._project.inbox.thread(visitor.conversation, int(after))
        latest = entries[-limits.WIDGET_SHOWN_MESSAGES :]
        return Json({"messages": [_shown(entry, visitor) for entry in latest]})

    async def accept(self, request: Request, settings: WidgetSettings) -> Response:
        visitor = self._visitor(request, settings)
        try:
            message = _Message.model_validate_json(await request.body())
        except ValidationError:
            raise InvalidArguments(
                "Send a JSON object of 'text' and 'id': up to 64 letters, digits, '-' and '_'."
            ) from None
        id = visitor.id_prefix + message.id
        if visitor.is_anonymous:
            each = (await self._project.definition()).settings.channels.messages_per_minute
            try:
                self._spend(self._messages, request, each * limits.WIDGET_VISITORS_PER_ADDRESS)
            except RateLimited:
                # A refusal tells the page that the message is not stored, so it must be true.
                if not await self._has_sent(visitor, id):
                    raise
        await self._project.inbox.accept(
            id=id,
            channel="widget",
            agent=settings.agent,
            conversation=visitor.conversation,
            customer=visitor.customer,
            text=message.text,
        )
        return Json({"id": message.id}, 202)

    async def stream(self, request: Request, settings: WidgetSettings) -> Response:
        visitor = self._visitor(request, settings)
        self._spend(self._reads, request, limits.WIDGET_READS_PER_MINUTE)
        id = visitor.id_prefix + request.path_params["id"]
        if not await self._has_sent(visitor, id):
            raise NotFound("You have sent no message with that id.")
        unbuffered = {"X-Accel-Buffering": "no"}
        return StreamingResponse(self._events(id), 200, unbuffered, "text/event-stream")

    async def _events(self, id: str) -> AsyncIterator[bytes]:
        async with self._project.inbox.watch(id) as pieces:
            async for piece in pieces:
                yield event({"text": piece})
        if not self._project.inbox.backlog.stopped:
            yield event({"done": True})
