"""What the draft changes, publishing it, and rolling back."""

from starlette.responses import Response

from deskhand.errors import DeskhandError, InvalidProject
from deskhand.project.review import warnings_about
from deskhand.server.console.addresses import address
from deskhand.server.console.visit import Pages, Visit, whole_number

pages = Pages("admin")


@pages.get("/publications")
async def publications(visit: Visit) -> Response:
    return await _publications_page(visit)


async def _publications_page(visit: Visit, error: DeskhandError | None = None) -> Response:
    project = visit.project
    changes, warnings, mistakes = [], [], None
    try:
        if project.editor.has_folder:
            changes = await project.compare()
            warnings = warnings_about(project.editor.definition(), project.environment)
    except InvalidProject as invalid:
        # A broken draft must not stand in the way of a rollback.
        mistakes = invalid
    return await visit.show(
        "publications.html",
        error=error,
        publications=await project.publications(),
        changes=changes,
        warnings=warnings,
        mistakes=mistakes,
    )


@pages.post("/publications")
async def publish(visit: Visit) -> Response:
    try:
        made = await visit.project.publish(visit.sent("note"), by=visit.person)
    except DeskhandError as error:
        return await _publications_page(visit, error)
    return visit.go(address("publications"), f"Publication {made.number} is live.")


@pages.get("/publications/{number}")
async def publication(visit: Visit) -> Response:
    number = whole_number("publication", visit.asked("number"))
    # Number 1 has nothing before it, and this still finds out whether it exists.
    changes = await visit.project.compare(max(number - 1, 1), number)
    shown = next(each for each in await visit.project.publications() if each.number == number)
    return await visit.show("publication.html", publication=shown, changes=changes)


@pages.post("/publications/{number}/rollback")
async def roll_back(visit: Visit) -> Response:
    live = await visit.project.rollback(whole_number("publication", visit.asked("number")))
    return visit.go(address("publications"), f"Publication {live.number} is live.")
