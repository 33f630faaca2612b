"""Health, readiness and metrics."""

import contextlib
import logging
from hashlib import sha256

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Gauge, generate_latest

from deskhand.accounts.tokens import Token, Tokens
from deskhand.errors import DeskhandError, StorageUnavailable, TimedOut
from deskhand.http.bodies import ERRORS
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.server.callers import STAFF
from deskhand.server.observing import Metrics
from deskhand.server.routing import api_router

log = logging.getLogger(__name__)


def health_router(project: Project) -> APIRouter:
    router = APIRouter(tags=["Status"])

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def is_alive() -> Response:
        return Json({"status": "ok"})

    @router.head("/readyz", include_in_schema=False)
    @router.get("/readyz", responses=ERRORS)
    async def is_ready() -> Response:
        """Say whether the database takes writes, and the live publication loads."""
        try:
            await project.definition()
        except DeskhandError:
            # This needs no token, so it does not say where the database is.
            raise StorageUnavailable("The server cannot load its project. See its log.") from None
        try:
            await project.check_writable()
        except DeskhandError as error:
            log.warning("The server is not ready. %s", error.message)
            raise StorageUnavailable("The database takes no writes now. See the log.") from None
        return Json({"status": "ready"})

    return router


class _MetricsTokens:
    """Remember the tokens that read the metrics, which matter most while the database is away."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._last_valid: dict[bytes, Token] = {}
        self.database_answers = True

    async def find(self, secret: str) -> Token | None:
        digest = sha256(secret.encode()).digest()
        try:
            token = await self._tokens.find(secret)
        except (StorageUnavailable, TimedOut):
            self.database_answers = False
            if digest in self._last_valid:
                return self._last_valid[digest]
            raise
        self.database_answers = True
        if token:
            self._last_valid[digest] = token
        else:
            self._last_valid.pop(digest, None)
        return token


def metrics_router(project: Project, metrics: Metrics) -> APIRouter:
    tokens = _MetricsTokens(project.tokens)
    router = api_router(project, STAFF, prefix="", tag="Status", find_token=tokens.find)
    up = Gauge("deskhand_database_up", "1 if it answers.", registry=metrics.registry)
    up.set_function(lambda: tokens.database_answers)

    async def count_stored() -> None:
        for status, count in (await project.runs.unfinished()).items():
            metrics.runs.labels(status).set(count)
        budget = await project.messaging.usage()
        metrics.budget.labels("used").set(budget.tokens)
        metrics.budget.labels("limit").set(budget.limit)
        metrics.budget_spent.labels("everyone").set(budget.closed_to == "everyone")
        metrics.budget_spent.labels("visitors").set(budget.closed_to is not None)
        metrics.budget_spent.labels("customers").set(budget.customers_stopped)
        usage = await project.records.usage()
        metrics.stored.labels("records").set(usage.records)
        metrics.stored.labels("bytes").set(usage.bytes)

    @router.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        # The server's own figures are still of use when these cannot be had.
        if tokens.database_answers:
            with contextlib.suppress(DeskhandError):
                await count_stored()
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
