"""Health, readiness and metrics."""

import contextlib

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from deskhand.errors import DeskhandError, StorageUnavailable
from deskhand.project import Project
from deskhand.server.observing import Metrics
from deskhand.server.responses import Json
from deskhand.server.routing import ERRORS, STAFF, api_router


def health_router(project: Project) -> APIRouter:
    router = APIRouter(tags=["Status"])

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def is_alive() -> Response:
        return Json({"status": "ok"})

    @router.head("/readyz", include_in_schema=False)
    @router.get("/readyz", responses=ERRORS)
    async def is_ready() -> Response:
        """Whether the database answers, and the live publication loads."""
        try:
            await project.definition()
        except DeskhandError:
            # This needs no token, so it does not say where the database is.
            raise StorageUnavailable("The server cannot load its project. See its log.") from None
        return Json({"status": "ready"})

    return router


def metrics_router(project: Project, metrics: Metrics) -> APIRouter:
    router = api_router(project, STAFF, prefix="", tag="Status")

    @router.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        # The server's own figures are still of use when these cannot be had.
        with contextlib.suppress(DeskhandError):
            for status, count in (await project.runs.unfinished()).items():
                metrics.runs.labels(status).set(count)
            usage = await project.records.usage()
            metrics.stored.labels("records").set(usage.records)
            metrics.stored.labels("bytes").set(usage.bytes)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
