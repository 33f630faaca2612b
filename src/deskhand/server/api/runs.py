"""Processes, their runs and approvals."""

from functools import partial
from operator import attrgetter
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from deskhand.http.bodies import Body
from deskhand.http.responses import Json
from deskhand.ids import optional_id
from deskhand.processes.run import Status
from deskhand.project import Project
from deskhand.server.api.paging import page
from deskhand.server.callers import STAFF, person_of
from deskhand.server.routing import IdempotencyKey, api_router


class RunIn(Body):
    input: Any = None
    customer: str | None = None


class Accepted(BaseModel):
    id: str


class RunOut(Accepted):
    process: str
    status: Status
    input: Any
    output: Any
    error: dict[str, Any] | None
    waiting: dict[str, Any] | None
    nodes: list[dict[str, Any]]
    running: dict[str, Any] | None
    events: list[dict[str, Any]]
    changed: dict[str, Any] | None


def router(project: Project) -> APIRouter:
    router, runs = api_router(project, STAFF, tag="Runs"), project.runs

    @router.get("/processes")
    async def list_processes() -> Response:
        processes = (await project.definition()).processes.items()
        listed = [{"name": n, "description": p.description, "input": p.input} for n, p in processes]
        return Json({"processes": listed})

    @router.post("/processes/{process}/runs", status_code=202, response_model=Accepted)
    async def start_run(
        process: str, body: RunIn | None = None, idempotency_key: IdempotencyKey = None
    ) -> Response:
        id = await runs.enqueue(process, **dict(body or RunIn()), idempotency_key=idempotency_key)
        return Json({"id": id}, 202)

    @router.get("/runs")
    async def list_runs(
        process: str | None = None,
        status: Status | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Response:
        """Approvals are the runs whose `waiting` has a `question`."""
        latest = partial(runs.latest, process=optional_id("process", process), status=status)
        found, onward = await page(latest, attrgetter("id"), limit, cursor)
        return Json({"runs": [run.to_json() for run in found], "cursor": onward})

    @router.get("/runs/{id}", response_model=RunOut)
    async def get_run(id: str) -> Response:
        return Json(await runs.describe(id))

    @router.post("/runs/{id}/approve")
    async def approve_run(request: Request, id: str) -> Response:
        return Json((await runs.answer(id, True, by=person_of(request))).to_json())

    @router.post("/runs/{id}/reject")
    async def reject_run(request: Request, id: str) -> Response:
        return Json((await runs.answer(id, False, by=person_of(request))).to_json())

    @router.post("/runs/{id}/cancel")
    async def cancel_run(request: Request, id: str) -> Response:
        return Json((await runs.cancel(id, by=person_of(request))).to_json())

    @router.post("/runs/{id}/retry")
    async def retry_run(request: Request, id: str) -> Response:
        """Go on from the failed node, with the run's own files and what earlier nodes read."""
        return Json((await runs.retry(id, by=person_of(request))).to_json())

    @router.post("/runs/{id}/rerun", status_code=202)
    async def rerun_run(
        request: Request, id: str, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Start a new run with this input. It sees the live publication and today's records."""
        run = await runs.rerun(id, by=person_of(request), idempotency_key=idempotency_key)
        return Json(run.to_json(), 202)

    return router
