"""Processes, their runs, and approvals."""

from functools import partial
from typing import Any

from starlette.responses import Response

from deskhand.errors import DeskhandError, NotFound, WrongRunStatus
from deskhand.processes.run import STATUSES, Run
from deskhand.server.console.addresses import address
from deskhand.server.console.diagram import Diagram, triggers
from deskhand.server.console.paging import listed_page
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.run_form import RunForm

pages = Pages("staff")

_RUNS = 25
_WAIT_SECONDS = 2


async def _listed(request: ConsoleRequest) -> dict[str, Any]:
    async def fetch(limit: int, cursor: str | None) -> tuple[list[Run], str | None]:
        found = await request.project.runs.latest(
            process=request.asked("process") or None,
            status=request.asked("status") or None,
            limit=limit + 1,
            before=cursor,
        )
        return found[:limit], found[limit - 1].id if len(found) > limit else None

    runs, pager = await listed_page(request, _RUNS, fetch)
    return {"runs": runs, "pager": pager, "statuses": STATUSES}


@pages.get("/processes")
async def processes(request: ConsoleRequest) -> Response:
    definition = await request.project.definition()
    return await request.show(
        "processes.html",
        processes=definition.processes,
        triggers=partial(triggers, timezone=definition.settings.timezone),
        asking=await request.project.runs.approvals(_RUNS),
        **await _listed(request),
    )


@pages.get("/processes/{process}")
async def process(request: ConsoleRequest) -> Response:
    return await _process_page(request)


async def _process_page(
    request: ConsoleRequest, form: RunForm | None = None, error: DeskhandError | None = None
) -> Response:
    name, definition = request.asked("process"), await request.project.definition()
    settings, file = definition.process(name), definition.documents[f"processes/{name}"].file
    can_edit = request.is_admin and request.project.draft_files.has(file)
    return await request.show(
        "process.html",
        error=error,
        name=name,
        file=file if can_edit else None,
        process=settings,
        starts=triggers(settings, definition.settings.timezone),
        boxes=Diagram(definition.processes, None, []).of(name),
        run_form=form or RunForm.of(settings.input, as_json=request.asked("input") == "json"),
        **await _listed(request),
    )


@pages.post("/processes/{process}")
async def start(request: ConsoleRequest) -> Response:
    name, definition = request.asked("process"), await request.project.definition()
    form = RunForm.from_request(request, definition.process(name).input)
    try:
        run = await request.project.runs.start(
            *(name, form.value(definition.settings.locale)),
            customer=request.sent("customer").strip() or None,
        )
    except DeskhandError as error:
        return await _process_page(request, form, error)
    return request.go(address("runs", run.id))


@pages.get("/runs/{id}")
async def run(request: ConsoleRequest) -> Response:
    return await _run_page(request)


async def _run_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    found = await request.project.runs.get(request.asked("id"))
    definition = await request.project.definition(of=found)
    described = await request.project.runs.describe(found.id)
    steps, changed = described["nodes"], described["changed"] or {}
    # With its steps erased, every node would seem never to have been reached.
    shown = None if found.erased and not steps else found
    return await request.show(
        "run.html",
        error=error,
        run=found,
        boxes=Diagram(definition.processes, shown, steps, described["running"]).of(found.process),
        events=described["events"],
        changed=changed,
        changed_records=[f"{r['collection']}/{r['key']}" for r in changed.get("records", ())],
    )


@pages.post("/runs/{id}/{action}")
async def act(request: ConsoleRequest) -> Response:
    runs, id, action = request.project.runs, request.asked("id"), request.asked("action")
    try:
        if action in ("approve", "reject"):
            await _answer(request, approved=action == "approve")
        elif action in ("cancel", "retry"):
            await (runs.cancel if action == "cancel" else runs.retry)(id, by=request.person)
        elif action == "rerun":
            once = request.sent("form_id") or None
            id = (await runs.rerun(id, by=request.person, idempotency_key=once)).id
        else:
            raise NotFound("A run can be approved, rejected, cancelled or retried.")
    except DeskhandError as error:
        # The live publication may have lost the process, or may refuse the input.
        if action != "rerun" and not isinstance(error, WrongRunStatus):
            raise
        return await _run_page(request, error)
    await runs.settle(id, seconds=_WAIT_SECONDS)
    return request.go(address("runs", id))


async def _answer(request: ConsoleRequest, *, approved: bool) -> None:
    """Answer the question that the page showed. The run may have asked another since."""
    asking = await request.project.runs.get(request.asked("id"))
    if str((asking.waiting or {}).get("step")) != request.sent("step"):
        raise WrongRunStatus("That question was no longer open, so your answer was not taken.")
    await request.project.runs.answer(asking.id, approved, by=request.person)
