"""The routes that the widget's script calls."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response

from deskhand import limits
from deskhand.channels.channel import Channel
from deskhand.channels.widget import entries, visitors
from deskhand.channels.widget.bodies import MESSAGE_ID, BodyReader
from deskhand.channels.widget.script import serve_script
from deskhand.channels.widget.settings import WidgetSettings, allowed_origins
from deskhand.channels.widget.streams import reply_events
from deskhand.channels.widget.texts import page_language, shown_language, widget_texts
from deskhand.channels.widget.visitors import Visitor
from deskhand.conversations.confirmations import Arrival
from deskhand.conversations.inbox import Incoming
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
from deskhand.http.downloads import download
from deskhand.http.events import event_stream
from deskhand.http.rates import Rates
from deskhand.http.responses import Json, refusal, status_of
from deskhand.ids import stable_id

log = logging.getLogger(__name__)

_Handler = Callable[[Request, WidgetSettings], Awaitable[Response]]

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "7200",
}


def add_routes(router: APIRouter, channel: Channel[WidgetSettings]) -> None:
    widget, routes = _Routes(channel), APIRouter(include_in_schema=False)
    routes.add_api_route("/widget.js", serve_script, methods=["GET", "HEAD"])
    for method, path, handler in (
        ("GET", "/widget/settings", widget.settings),
        ("GET", "/widget/messages", widget.thread),
        ("POST", "/widget/messages", widget.accept),
        ("GET", "/widget/messages/{id}/reply", widget.stream),
        ("GET", "/widget/attachments/{id}", widget.attachment),
        ("OPTIONS", "/widget/attachments/{id}", _preflight),
        ("OPTIONS", "/widget/messages", _preflight),
        ("OPTIONS", "/widget/messages/{id}/reply", _preflight),
    ):
        routes.add_api_route(path, widget.for_listed_origins(handler), methods=[method])
    router.include_router(routes)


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


class _Routes:
    def __init__(self, channel: Channel[WidgetSettings]) -> None:
        self._channel = channel
        self._context = channel.context
        self._reads = Rates()
        self._messages = Rates()
        self._uploads = Rates()
        self._downloads = Rates()
        self._bodies = BodyReader()

    def for_listed_origins(self, handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
        """Errors are rendered here, since a page can read one only with these headers on it."""

        async def endpoint(request: Request) -> Response:
            headers = {"Vary": "Origin", "Cache-Control": "no-store"}
            try:
                settings = await self._channel.settings()
                if settings is None:
                    raise NotFound("There is no widget. Add channels.widget, and publish.")
                origin = _origin_of(request)
                if origin not in allowed_origins(settings, self._context.environment):
                    await self._note_unlisted(origin)
                    raise Forbidden("Add this page's origin to channels.widget.origins.")
                headers["Access-Control-Allow-Origin"] = origin
                headers["Access-Control-Expose-Headers"] = "Retry-After"
                response = await handler(request, settings)
            except DeskhandError as error:
                response = _public_refusal(error, request.url.path)
            response.headers.update(headers)
            return response

        return endpoint

    async def _note_unlisted(self, origin: str) -> None:
        """A site that was left out shows no button, so its owner learns why from the console."""
        if origin:
            cause = f"The site {origin!r:.100} asked for the chat, and is not among its sites."
            await self._context.log.channel_events.note(self._channel.name, "receive_failed", cause)

    def _visitor(self, request: Request, settings: WidgetSettings) -> Visitor:
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "visitor":
            return visitors.anonymous(credential)
        if scheme.lower() == "identity":
            secret = self._context.environment.fill(settings.secret or "")
            return visitors.signed(unquote(credential), secret, self._context.reserved_prefixes)
        raise Unauthorized("Send 'Authorization: Visitor KEY' or 'Authorization: Identity …'.")

    async def settings(self, request: Request, settings: WidgetSettings) -> Response:
        fill, notices = (
            self._context.environment.fill_known,
            (await self._context.settings()).notices,
        )
        page = page_language(request.query_params.get("locale", ""))
        texts = widget_texts(notices, page)
        usual_title = texts.pop("title")
        return Json(
            {
                "title": fill(settings.title)
                if "title" in settings.model_fields_set
                else usual_title,
                "greeting": fill(settings.greeting),
                "language": shown_language(notices, page),
                "texts": texts,
                "message_chars": limits.MESSAGE_CHARS,
                "attachment_bytes": limits.ATTACHMENT_BYTES,
                "attachments_per_message": limits.ATTACHMENTS_PER_MESSAGE,
            }
        )

    async def thread(self, request: Request, settings: WidgetSettings) -> Response:
        visitor, log = self._visitor(request, settings), self._context.log
        after, shown = _number(request, "after"), _number(request, "shown")
        self._reads.spend(_network(request), limits.WIDGET_READS_PER_MINUTE)
        thread: dict[str, object] = {}
        if shown and not await entries.has_number(log, visitor, shown):
            thread["cleared"], after = True, 0
        thread["messages"] = await entries.entries(log, visitor, after)
        if (state := await entries.state_of(log, visitor)) != "agent":
            thread["state"] = state
        return Json(thread)

    async def accept(self, request: Request, settings: WidgetSettings) -> Response:
        received_at, visitor = time.time(), self._visitor(request, settings)
        network, thread, too_fast = _network(request), visitor.thread, None
        each = (await self._context.settings()).channels.messages_per_minute
        if visitor.is_anonymous:
            thread = replace(thread, network=stable_id(self._context.log.project, network))
            try:
                self._messages.spend(network, each * limits.WIDGET_VISITORS_PER_ADDRESS)
            except RateLimited as error:
                too_fast = error

        def check_large() -> None:
            if too_fast:
                raise too_fast
            self._uploads.spend(visitor.customer, each)

        async with self._bodies.read(request, network, check_large) as (message, uploads):
            id = visitor.id_prefix + message.id
            # A small body is read even so, since a repeat of a stored message must not be refused.
            if too_fast and not await self._context.log.message(id):
                raise too_fast
            thread = replace(thread, locale=page_language(message.locale))
            arrival = Arrival(message.answers, seen=message.seen)
            incoming = Incoming(
                id, thread, message.text, received_at, uploads=uploads, arrival=arrival
            )
            await self._channel.accept(incoming, settings, can_refuse=True)
        return Json({"id": message.id}, 202)

    async def attachment(self, request: Request, settings: WidgetSettings) -> Response:
        visitor, id = self._visitor(request, settings), request.path_params["id"]
        self._downloads.spend(_network(request), limits.WIDGET_DOWNLOADS_PER_MINUTE)
        attachment, data = await entries.load_attachment(self._context.log, visitor, id)
        return download(attachment.name, attachment.type, data)

    async def stream(self, request: Request, settings: WidgetSettings) -> Response:
        visitor, own_id = self._visitor(request, settings), request.path_params["id"]
        self._reads.spend(_network(request), limits.WIDGET_READS_PER_MINUTE)
        id, log = visitor.id_prefix + own_id, self._context.log
        if not (re.fullmatch(MESSAGE_ID, own_id) and (message := await log.message(id))):
            raise NotFound("You have sent no message with that id.")
        return event_stream(reply_events(self._context, await log.get(message.conversation), id))


def _network(request: Request) -> str:
    return visitors.network_of(request.client.host if request.client else "")


def _number(request: Request, name: str) -> int:
    given = request.query_params.get(name, "0")
    if not (given.isascii() and given.isdigit() and len(given) <= 18):
        raise InvalidArguments(f"{name!r} must be the number of a message.")
    return int(given)
