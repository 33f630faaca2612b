"""What the draft changes, publishing it, and rolling back."""

from hashlib import sha256

from starlette.responses import Response

from deskhand.errors import DeskhandError, InvalidProject, NotFound, VersionConflict
from deskhand.project.review import warnings_about
from deskhand.publications import FileChange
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
        reviewed=_fingerprint(changes),
        warnings=warnings,
        mistakes=mistakes,
    )


def _fingerprint(changes: list[FileChange]) -> str:
    return sha256(ascii(changes).encode()).hexdigest()


@pages.post("/publications")
async def publish(visit: Visit) -> Response:
    try:
        if visit.sent("reviewed") != _fingerprint(await visit.project.compare()):
            raise VersionConflict(
                "The draft or the live publication changed after you opened this page, so nothing "
                "was published. Look through the changes again."
            )
        made = await visit.project.publish(visit.sent("note"), by=visit.person)
    except DeskhandError as error:
        return await _publications_page(visit, error)
    return visit.go(address("publications"), f"Publication {made.number} is live.")


@pages.get("/publications/{number}")
async def publication(visit: Visit) -> Response:
    number = whole_number("publication", visit.asked("number"))
    shown = {each.number: each for each in await visit.project.publications()}.get(number)
    if shown is None:
        raise NotFound(f"There is no publication {number}.")
    changes = await visit.project.compare(number - 1, number) if number > 1 else []
    return await visit.show("publication.html", publication=shown, changes=changes)


@pages.post("/publications/{number}/rollback")
async def roll_back(visit: Visit) -> Response:
    live = await visit.project.rollback(whole_number("publication", visit.asked("number")))
    return visit.go(address("publications"), f"Publication {live.number} is live.")
