"""What the draft changes, publishing it, and rolling back."""

from hashlib import sha256

from starlette.responses import Response

from deskhand.errors import DeskhandError, InvalidProject, NotFound, VersionConflict
from deskhand.project.review import warnings_about
from deskhand.publications import FileChange
from deskhand.server.console.addresses import address
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("admin")


@pages.get("/publications")
async def publications(request: ConsoleRequest) -> Response:
    return await _publications_page(request)


async def _publications_page(
    request: ConsoleRequest, error: DeskhandError | None = None
) -> Response:
    project = request.project
    changes, warnings, mistakes = [], [], None
    try:
        if project.editor.has_folder:
            changes = await project.compare()
            warnings = warnings_about(project.editor.definition(), project.environment)
    except InvalidProject as invalid:
        # A broken draft must not stand in the way of a rollback.
        mistakes = invalid
    return await request.show(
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
async def publish(request: ConsoleRequest) -> Response:
    try:
        if request.sent("reviewed") != _fingerprint(await request.project.compare()):
            raise VersionConflict(
                "The draft or the live publication changed after you opened this page, so nothing "
                "was published. Look through the changes again."
            )
        made = await request.project.publish(request.sent("note"), by=request.person)
    except DeskhandError as error:
        return await _publications_page(request, error)
    return request.go(
        address("publications"), _("Publication {number} is live.", number=made.number)
    )


@pages.get("/publications/{number}")
async def publication(request: ConsoleRequest) -> Response:
    number = whole_number("publication", request.asked("number"))
    kept = {each.number: each for each in await request.project.publications()}
    if number not in kept:
        raise NotFound(f"There is no publication {number}.")
    changes = await request.project.compare(number - 1, number) if number - 1 in kept else None
    return await request.show("publication.html", publication=kept[number], changes=changes)


@pages.post("/publications/{number}/rollback")
async def roll_back(request: ConsoleRequest) -> Response:
    live = await request.project.rollback(whole_number("publication", request.asked("number")))
    return request.go(
        address("publications"), _("Publication {number} is live.", number=live.number)
    )
