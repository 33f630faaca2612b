"""Processes, their runs, and approvals."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import DeskhandError, NotFound, WrongRunStatus
from deskhand.processes.run import STATUSES
from deskhand.server.console.addresses import address
from deskhand.server.console.diagram import Diagram, triggers
from deskhand.server.console.fields import Fields
from deskhand.server.console.paging import pager
from deskhand.server.console.visit import Pages, Visit

pages = Pages("staff")

_RUNS = 25
_WAIT_SECONDS = 2


async def _listed(visit: Visit) -> dict[str, Any]:
    found = await visit.project.runs.latest(
        process=visit.asked("process") or None,
        status=visit.asked("status") or None,
        limit=_RUNS + 1,
        before=visit.asked("cursor") or None,
    )
    cursor = found[_RUNS - 1].id if len(found) > _RUNS else None
    return {"runs": found[:_RUNS], "pager": pager(visit, cursor), "statuses": STATUSES}


@pages.get("/processes")
async def processes(visit: Visit) -> Response:
    return await visit.show(
        "processes.html",
        processes=(await visit.project.definition()).processes,
        triggers=triggers,
        asking=await visit.project.runs.approvals(_RUNS),
        **await _listed(visit),
    )


@pages.get("/processes/{process}")
async def process(visit: Visit) -> Response:
    return await _process_page(visit)


async def _process_page(
    visit: Visit, fields: Fields | None = None, error: DeskhandError | None = None
) -> Response:
    name, definition = visit.asked("process"), await visit.project.definition()
    settings = definition.process(name)
    return await visit.show(
        "process.html",
        error=error,
        name=name,
        process=settings,
        starts=triggers(settings),
        boxes=Diagram(definition, None, []).of(name),
        fields=fields or Fields.for_schema(settings.input),
        **await _listed(visit),
    )


@pages.post("/processes/{process}")
async def start(visit: Visit) -> Response:
    fields = Fields.sent_in(visit)
    try:
        run = await visit.project.runs.start(
            *(visit.asked("process"), fields.value(skip_empty=True)),
            customer=visit.sent("customer").strip() or None,
        )
    except DeskhandError as error:
        return await _process_page(visit, fields, error)
    return visit.go(address("runs", run.id))


@pages.get("/runs/{id}")
async def run(visit: Visit) -> Response:
    return await _run_page(visit)


async def _run_page(visit: Visit, error: DeskhandError | None = None) -> Response:
    found = await visit.project.runs.get(visit.asked("id"))
    definition = await visit.project.definition(of=found)
    steps = await visit.project.runs.nodes(found.id)
    # With its steps erased, every node would seem never to have been reached.
    diagram = Diagram(definition, None if found.erased and not steps else found, steps)
    return await visit.show("run.html", error=error, run=found, boxes=diagram.of(found.process))


@pages.post("/runs/{id}/{action}")
async def act(visit: Visit) -> Response:
    runs, id, action = visit.project.runs, visit.asked("id"), visit.asked("action")
    try:
        if action in ("approve", "reject"):
            await _answer(visit, approved=action == "approve")
        elif action in ("cancel", "retry"):
            await (runs.cancel(id) if action == "cancel" else runs.retry(id))
        else:
            raise NotFound("A run can be approved, rejected, cancelled or retried.")
    except WrongRunStatus as error:
        return await _run_page(visit, error)
    await runs.settle(id, seconds=_WAIT_SECONDS)
    return visit.go(address("runs", id))


async def _answer(visit: Visit, *, approved: bool) -> None:
    """A run may ask twice, and a yes on a stale page must not answer the second question."""
    asking = await visit.project.runs.get(visit.asked("id"))
    if str((asking.waiting or {}).get("step")) != visit.sent("step"):
        raise WrongRunStatus("That question was no longer open, so your answer was not taken.")
    await visit.project.runs.answer(asking.id, approved, by=visit.person)
