"""What every request passes through: its size limit, its line in the log, and the metrics."""

import logging
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deskhand import limits
from deskhand.agents import Reply
from deskhand.errors import ContentTooLarge
from deskhand.http.responses import refusal

log = logging.getLogger("deskhand.requests")

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, 120)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "deskhand_request_seconds",
            "HTTP requests.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.turns = Counter(
            "deskhand_turns", "Turns of the API and the channels.", ["outcome"], registry=registry
        )
        self.tokens = Counter(
            "deskhand_model_tokens", "In those turns.", ["kind"], registry=registry
        )
        self.channel_turns = Counter(
            "deskhand_channel_turns",
            "The same, by channel.",
            ["channel", "outcome"],
            registry=registry,
        )
        self.cost = Counter(
            "deskhand_model_cost_usd", "Where the price is known.", registry=registry
        )
        self.first_token = Histogram(
            "deskhand_first_token_seconds", "Of each turn.", buckets=_SECONDS, registry=registry
        )
        self.in_flight = Gauge("deskhand_turns_in_flight", "On this server.", registry=registry)
        self.runs = Gauge(
            "deskhand_runs", "The project's unfinished.", ["status"], registry=registry
        )
        self.stored = Gauge("deskhand_stored", "Against the quota.", ["unit"], registry=registry)
        self.budget = Gauge(
            "deskhand_budget_tokens", "The channels' tokens today.", ["kind"], registry=registry
        )
        self.budget_spent = Gauge(
            "deskhand_budget_spent",
            "1 if everyone or visitors get no more answers today; for customers, how many.",
            ["scope"],
            registry=registry,
        )

    def count(self, channel: str | None, reply: Reply) -> None:
        outcome = reply.error.code if reply.error else "answered"
        self.turns.labels(outcome).inc()
        self.channel_turns.labels(channel or "api", outcome).inc()
        self.cost.inc(reply.cost or 0)
        if reply.first_token_seconds is not None:
            self.first_token.observe(reply.first_token_seconds)
        self.tokens.labels("cached").inc(reply.cached_tokens)
        self.tokens.labels("input").inc(reply.input_tokens)
        self.tokens.labels("output").inc(reply.output_tokens)
        if reply.error:
            log.warning("A turn on %s failed. %s", channel or "the API", reply.error.message)


def _most_bytes(scope: Scope) -> int:
    """Allow a large body only on routes that know who is calling before they read it."""
    path = scope["path"]
    # These end in a name, and a process or an agent may be named like one of the routes below.
    if scope["method"] != "POST" or path.startswith(("/hooks/", "/mcp/")):
        return limits.REQUEST_BYTES
    if path.endswith(("/import", "/import/preview")):
        return limits.IMPORT_BYTES
    if path.startswith("/console/knowledge/") and path.endswith("/upload"):
        return limits.PUBLISHED_FILE_BYTES
    takes_attachments = path.endswith("/messages") or path == "/v1/chat/completions"
    return limits.MESSAGE_REQUEST_BYTES if takes_attachments else limits.REQUEST_BYTES


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, received = time.perf_counter(), 500, 0
        most_bytes = _most_bytes(scope)
        too_large = f"The request's body is over {most_bytes // 2**20} MB. Send less."

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most_bytes:
                raise HTTPException(413, too_large)
            return message

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            stated = next(
                (value for name, value in scope["headers"] if name == b"content-length"), 0
            )
            if int(stated) > most_bytes:
                return await refusal(ContentTooLarge(too_large), scope["path"])(
                    scope, receive, noted
                )
            return await self._app(scope, limited, noted)
        finally:
            # The route's pattern and never the address, which may hold a token or a phone number.
            route = getattr(scope.get("route"), "path_format", "none")
            method = scope["method"] if scope["method"] in _METHODS else "other"
            seconds = time.perf_counter() - began
            self._metrics.requests.labels(method, route, status).observe(seconds)
            level = logging.INFO if status >= 400 else logging.DEBUG
            log.log(level, "%s %s %d %.0f ms", method, route, status, seconds * 1000)
