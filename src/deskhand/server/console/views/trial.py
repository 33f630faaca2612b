"""A run of the process in the editor, saved or not, in a sandbox that lasts for one request."""

import asyncio

from starlette.responses import Response

from deskhand.errors import TimedOut
from deskhand.processes import Run
from deskhand.project.references import name_of
from deskhand.project.sandbox import Sandbox
from deskhand.server.console.diagram import Diagram
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.run_form import RunForm
from deskhand.server.console.views.draft import asked_file

pages = Pages("admin")

_MOST_PAUSES = 50
_SECONDS = 120


@pages.post("/draft/{folder}/{file}/try")
async def try_process(request: ConsoleRequest) -> Response:
    file, name = asked_file(request), name_of(asked_file(request))
    draft = await asyncio.to_thread(request.project.draft_files.to_try, file, request.sent("text"))
    definition = draft.definition
    form = RunForm.from_request(request, definition.process(name).input)
    input, customer = form.value(definition.settings.locale), request.sent("customer").strip()
    try:
        async with request.project.sandbox(draft=draft) as sandbox, asyncio.timeout(_SECONDS):
            run = await sandbox.run(name, input, customer=customer or None)
            run = await _past_pauses(request, sandbox, run)
            steps = (await sandbox.runs.describe(run.id))["nodes"]
            return request.fragment(
                "trial.html",
                run=run,
                boxes=Diagram(definition.processes, run, steps).of(name),
                changes=await sandbox.changes(),
                sent=await sandbox.sent(),
            )
    except TimeoutError:
        raise TimedOut("The run took over two minutes, so it was stopped.") from None


async def _past_pauses(request: ConsoleRequest, sandbox: Sandbox, run: Run) -> Run:
    for _ in range(_MOST_PAUSES):
        if not run.waiting:
            break
        if "question" in run.waiting:
            await sandbox.answer(run.id, bool(request.sent("approve")), by=request.person)
        else:
            await sandbox.skip_wait(run.id)
        run = await sandbox.runs.get(run.id)
    return run
