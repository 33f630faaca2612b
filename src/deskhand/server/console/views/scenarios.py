"""Each scenario's last result, running them, and saving a conversation as one."""

from starlette.responses import Response

from deskhand.errors import DeskhandError, InvalidProject
from deskhand.http.responses import Json
from deskhand.server.console.addresses import address
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages

pages = Pages("admin")


@pages.get("/scenarios")
async def scenarios(request: ConsoleRequest) -> Response:
    return await _scenarios_page(request)


async def _scenarios_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    scenarios, mistakes = request.project.scenarios, None
    # A job that ends between the two reads must not leave the page showing the results before it.
    job = await scenarios.job()
    try:
        listed, strangers = await scenarios.listing()
    except InvalidProject as invalid:
        listed, strangers, mistakes = [], [], invalid
    return await request.show(
        "scenarios.html",
        error=error,
        listed=listed,
        strangers=strangers,
        mistakes=mistakes,
        job=job,
    )


@pages.get("/scenarios/state")
async def state(request: ConsoleRequest) -> Response:
    return Json({"running": (await request.project.scenarios.job()).running})


@pages.post("/scenarios/run")
async def run(request: ConsoleRequest) -> Response:
    try:
        await request.project.scenarios.start(request.sent("name") or None)
    except DeskhandError as error:
        return await _scenarios_page(request, error)
    return request.go(address("scenarios"))


@pages.get("/scenarios/from-conversation")
async def draft(request: ConsoleRequest) -> Response:
    text = await request.project.scenarios.draft_from(
        request.asked("id"), sandbox=request.asked("sandbox") or None
    )
    return await request.show("scenario_draft.html", text=text)


@pages.post("/scenarios/from-conversation")
async def save(request: ConsoleRequest) -> Response:
    text = request.sent("text")
    try:
        file = request.project.draft_files.add("scenarios", request.sent("name").strip(), text)
    except DeskhandError as error:
        return await request.show("scenario_draft.html", error=error, text=text)
    return request.go(address("scenarios"), _("The scenario is saved as {file}.", file=file))
