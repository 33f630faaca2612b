"""What the draft changes, publishing it, and rolling back."""

from contextlib import suppress
from functools import partial
from hashlib import sha256

from starlette.responses import Response

from deskhand.config.data import DataSettings
from deskhand.errors import DeskhandError, InvalidProject, NotFound, VersionConflict
from deskhand.project.checks.exposure import exposures
from deskhand.project.checks.warnings import warnings_about
from deskhand.publications import FileChange, rules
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
    job = await project.scenarios.job()
    changes, warnings, mistakes = [], [], None
    in_force, live, draft = await project.editor.data_in_force(), None, None
    # A live publication that this release cannot read must not stand in the way of a new one.
    with suppress(InvalidProject):
        live = await project.live_definition()
    try:
        if project.editor.has_folder:
            changes = await project.compare(mask_secrets=True)
            draft = project.editor.definition()
            warnings = warnings_about(draft, project.environment, project.editor.folder)
    except InvalidProject as invalid:
        # A broken draft must not stand in the way of a rollback.
        mistakes = invalid
    rule_changes = rules.changes(in_force, draft.settings.data) if draft else []
    shown = draft or live
    return await request.show(
        "publications.html",
        error=error,
        publications=await project.publications(),
        changes=changes,
        reviewed=_fingerprint(changes, in_force),
        rollbacks=await project.rollbacks(),
        rules=rules.listed(in_force),
        rule_changes=rule_changes,
        rules_differ=bool(live and rules.changes(in_force, live.settings.data)),
        exposures=exposures(shown, live) if shown else None,
        marks_new=live is not None,
        warnings=warnings,
        mistakes=mistakes,
        job=job,
        refusals=await project.scenarios.refusals() if draft else [],
    )


def _fingerprint(changes: list[FileChange], in_force: DataSettings) -> str:
    return sha256(ascii((changes, in_force.to_json())).encode()).hexdigest()


@pages.post("/publications")
async def publish(request: ConsoleRequest) -> Response:
    try:
        in_force = await request.project.editor.data_in_force()
        changes = await request.project.compare(mask_secrets=True)
        if request.sent("reviewed") != _fingerprint(changes, in_force):
            raise VersionConflict(
                "The draft or the live publication changed after you opened this page, so nothing "
                "was published. Look through the changes again."
            )
        project, skip = request.project, bool(request.sent("skip_tests"))
        work = partial(project.publish, request.sent("note"), by=request.person, skip_tests=skip)
        made = await (work() if skip else project.scenarios.start_publishing(work))
    except DeskhandError as error:
        return await _publications_page(request, error)
    if made is None:
        return request.go(address("publications"))
    return request.go(
        address("publications"), _("Publication {number} is live.", number=made.number)
    )


@pages.get("/publications/{number}")
async def publication(request: ConsoleRequest) -> Response:
    number = whole_number("publication", request.asked("number"))
    kept = {each.number: each for each in await request.project.publications()}
    if number not in kept:
        raise NotFound(f"There is no publication {number}.")
    # Earlier releases did not record what was live.
    earlier = kept[number].replaced or number - 1
    changes = None
    if earlier in kept:
        changes = await request.project.compare(earlier, number, mask_secrets=True)
    return await request.show(
        "publication.html", publication=kept[number], changes=changes, earlier=earlier
    )


@pages.post("/publications/{number}/rollback")
async def roll_back(request: ConsoleRequest) -> Response:
    number = whole_number("publication", request.asked("number"))
    live = await request.project.rollback(number, by=request.person)
    return request.go(
        address("publications"), _("Publication {number} is live.", number=live.number)
    )
