"""The HTTP application of one project."""

import logging
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from deskhand import errors
from deskhand.http.responses import refusal
from deskhand.project import Project
from deskhand.server import channels, console, hooks, mcp_http, openai, status
from deskhand.server.api import admin, agents, conversations, imports, records, runs, transactions
from deskhand.server.callers import told_to
from deskhand.server.observing import Metrics, Observer
from deskhand.server.turns import Turns

log = logging.getLogger(__name__)


def create_app(project: Project) -> FastAPI:
    """Build the app. The turns in its `state.turns` must finish before the project is closed."""
    app = FastAPI(
        title="Deskhand",
        version=version("deskhand"),
        # The pages of documentation would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        strict_content_type=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    metrics = Metrics()
    app.state.turns = turns = Turns()
    project.messaging.taker.observers.append(metrics.count)
    metrics.in_flight.set_function(lambda: len(turns.in_flight))
    app.add_middleware(Observer, metrics)
    for kind in (
        errors.DeskhandError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        Exception,
    ):
        app.add_exception_handler(kind, _render)
    for router in (
        records.record_router(project),
        agents.message_router(project, turns),
        hooks.router(project),
        records.collection_router(project),
        transactions.router(project),
        imports.router(project),
        conversations.router(project),
        conversations.handoff_router(project),
        runs.router(project),
        admin.router(project),
        openai.router(project, turns),
        mcp_http.router(project),
        *channels.routers(project),
        status.health_router(project),
        status.metrics_router(project, metrics),
        console.router(project, turns),
    ):
        app.include_router(router)
    schemes = app.openapi()["components"].setdefault("securitySchemes", {})
    schemes["token"] = {"type": "http", "scheme": "bearer"}
    return app


async def _render(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, errors.DeskhandError):
        if (told := told_to(request, error)) is not error:
            log.warning("A request could not be served: %s", error.message)
        return refusal(told, path)
    if isinstance(error, RequestValidationError):
        return refusal(_explained(error), path)
    if isinstance(error, HTTPException) and isinstance(error.__cause__, UnicodeDecodeError):
        return refusal(errors.InvalidJson("The body is not UTF-8 text. Send it as UTF-8."), path)
    if isinstance(error, HTTPException):
        kinds = {404: errors.NotFound, 413: errors.ContentTooLarge}
        kind = kinds.get(error.status_code, errors.InvalidArguments)
        cause = f"{error.detail.rstrip('.')}. /openapi.json describes the API."
        response = refusal(kind(cause), path, error.status_code)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, ClientDisconnect):
        return Response(status_code=499)
    return refusal(errors.InternalError("The server failed. Its log has the details."), path)


def _explained(error: RequestValidationError) -> errors.DeskhandError:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return errors.InvalidJson(f"The body is not JSON: {first['ctx']['error']}.")
    if isinstance(error.body, bytes):
        return errors.InvalidJson("Send the body as JSON, with 'Content-Type: application/json'.")
    causes = (
        f"{'.'.join(map(str, mistake['loc'][1:] or mistake['loc'])):.80}: {mistake['msg']}"
        for mistake in error.errors()[:10]
    )
    return errors.InvalidArguments(f"{'; '.join(causes)}.")
