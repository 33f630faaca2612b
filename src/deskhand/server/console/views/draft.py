"""The draft's files: their list, the text editor, renaming and removing."""

import asyncio
import contextlib
from pathlib import PurePosixPath
from typing import Any

from starlette.responses import Response

from deskhand.config.document import Document
from deskhand.config.process import ProcessSettings
from deskhand.errors import (
    DeskhandError,
    InvalidArguments,
    InvalidProject,
    NotFound,
    VersionConflict,
)
from deskhand.http.responses import Json
from deskhand.project import references
from deskhand.project.checks.warnings import warnings_about
from deskhand.project.draft_files import FileText
from deskhand.project.starters import KINDS
from deskhand.publications.snapshots import compare
from deskhand.server.console import palette
from deskhand.server.console.addresses import address, file_address
from deskhand.server.console.diagram import Diagram, node_title, triggers
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.run_form import RunForm

pages = Pages("admin")


def asked_file(request: ConsoleRequest) -> str:
    folder, name = request.asked("folder"), request.asked("file")
    return name if folder == "project" else f"{folder}/{name}"


@pages.get("/draft")
async def files(request: ConsoleRequest) -> Response:
    return await _files_page(request)


async def _files_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    if not request.project.editor.has_folder:
        return await request.show("draft.html", error=error, kinds={}, mistakes=[])
    draft = request.project.draft_files
    paths = list(draft.contents())
    return await request.show(
        "draft.html",
        error=error,
        kinds={
            kind: {path: references.name_of(path) for path in paths if path.startswith(f"{kind}/")}
            for kind in KINDS
        },
        mistakes=(await asyncio.to_thread(draft.check)).mistakes,
    )


@pages.post("/draft/{folder}")
async def add(request: ConsoleRequest) -> Response:
    folder = request.asked("folder")
    try:
        file = request.project.draft_files.add(folder, request.sent("name").strip())
    except InvalidArguments as error:
        return await _files_page(request, error)
    return request.go(_home_of(file), _("Added to the draft."))


def _home_of(file: str) -> str:
    is_agent = file.startswith("agents/")
    return address("agents", references.name_of(file)) if is_agent else file_address(file)


@pages.get("/draft/{folder}/{file}")
async def editor(request: ConsoleRequest) -> Response:
    return await _editor_page(request, request.project.draft_files.read(asked_file(request)))


async def _editor_page(request: ConsoleRequest, shown: FileText, **refusal: Any) -> Response:
    file = asked_file(request)
    return await request.show(
        "editor.html",
        name=references.name_of(file),
        shown=shown,
        palette={kind: node_title(kind) for kind in palette.KINDS},
        **await asyncio.to_thread(_findings, request, file, shown.text),
        **{"overwritten": None} | refusal,
    )


def _findings(request: ConsoleRequest, file: str, text: str) -> dict[str, Any]:
    """Return what `check` says of a text, and for a process its diagram."""
    project = request.project
    checked = project.draft_files.check_text(file, text)
    draft, warnings, drawing = checked.draft, [], None
    if draft.definition:
        warnings = warnings_about(draft.definition, project.environment, project.draft_files.folder)
    if file.startswith("processes/"):
        # It is drawn from the text that the editor has, in which secrets are masked.
        with contextlib.suppress(InvalidProject):
            process = Document(file, text).parse(ProcessSettings)
            timezone = draft.settings.timezone if draft.settings else "UTC"
            boxes = Diagram({file: process}, None, []).of(file)
            drawing = {"boxes": boxes, "starts": triggers(process, timezone)}
            drawing |= {"schema": process.input, "form": RunForm.of(process.input)}
    return {
        "file": file,
        "refusals": checked.refusals,
        "elsewhere": [m for m in draft.mistakes if m.file != file and m not in checked.refusals],
        "warnings": [warning for warning in warnings if warning.file == file],
        "drawing": drawing,
    }


@pages.post("/draft/{folder}/{file}/check")
async def check(request: ConsoleRequest) -> Response:
    found = await asyncio.to_thread(_findings, request, asked_file(request), request.sent("text"))
    return request.fragment("editor_findings.html", **found)


@pages.post("/draft/{folder}/{file}/insert")
async def insert(request: ConsoleRequest) -> Response:
    draft = await asyncio.to_thread(request.project.draft_files.check)
    line, name = whole_number("line", request.sent("line")), references.name_of(asked_file(request))
    return Json(
        vars(palette.insertion(request.sent("kind"), request.sent("text"), line, draft, name))
    )


@pages.post("/draft/{folder}/{file}")
async def save(request: ConsoleRequest) -> Response:
    draft, file = request.project.draft_files, asked_file(request)
    typed = FileText(request.sent("text"), request.sent("version"))
    try:
        changed = draft.save(file, typed.text, if_version=typed.version)
    except VersionConflict as error:
        try:
            current = draft.read(file)
        except NotFound:
            current = FileText("", "")
        changes = compare({file: current.text.encode()}, {file: typed.text.encode()})
        again = FileText(typed.text, current.version)
        return await _editor_page(request, again, error=error, overwritten=changes)
    except (InvalidProject, InvalidArguments) as error:
        return await _editor_page(request, typed, error=error)
    return request.go(file_address(file), _("Saved to the draft.") if changed else _("No changes."))


@pages.get("/draft/{folder}/{file}/rename")
async def ask_name(request: ConsoleRequest) -> Response:
    return await _uses_page(request, "rename.html")


@pages.get("/draft/{folder}/{file}/remove")
async def ask_removal(request: ConsoleRequest) -> Response:
    return await _uses_page(request, "remove.html")


async def _uses_page(
    request: ConsoleRequest, template: str, error: DeskhandError | None = None
) -> Response:
    draft, file = request.project.draft_files, asked_file(request)
    contents = draft.contents()
    return await request.show(
        template,
        error=error,
        file=file,
        kind=PurePosixPath(file).parent.name,
        name=references.name_of(file),
        version=draft.removal_version(file),
        references=references.references_to(file, contents),
        mentions=references.mentions_of(file, contents),
    )


@pages.post("/draft/{folder}/{file}/rename")
async def rename(request: ConsoleRequest) -> Response:
    try:
        file = request.project.draft_files.rename(asked_file(request), request.sent("name").strip())
    except InvalidArguments as error:
        return await _uses_page(request, "rename.html", error)
    return request.go(_home_of(file), _("Renamed in the draft."))


@pages.post("/draft/{folder}/{file}/remove")
async def remove(request: ConsoleRequest) -> Response:
    try:
        request.project.draft_files.remove(asked_file(request), if_version=request.sent("version"))
    except (InvalidArguments, VersionConflict) as error:
        return await _uses_page(request, "remove.html", error)
    return request.go(address("draft"), _("Removed from the draft."))
