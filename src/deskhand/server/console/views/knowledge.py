"""Knowledge: its files and sites, a trial search, and the questions that found nothing."""

import asyncio
import contextlib
from typing import Any

from starlette.responses import Response

from deskhand import limits
from deskhand.config.definition import Definition
from deskhand.errors import DeskhandError, NotFound
from deskhand.knowledge.results import tool_answer
from deskhand.server.console.addresses import address
from deskhand.server.console.error_texts import translated
from deskhand.server.console.knowledge_summary import KnowledgeSummary, agents_with, is_in_use
from deskhand.server.console.language import _
from deskhand.server.console.paging import PAGE_ROWS, listed_page
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.uploads import uploaded
from deskhand.web.address import parse_address

pages = Pages("admin")

_SEARCH_SECONDS = 8
_QUESTIONS = 50


async def _shown_definition(request: ConsoleRequest) -> Definition:
    """Return the draft, or on a replica the live publication."""
    editor = request.project.editor
    return editor.definition() if editor.has_folder else await request.project.definition()


@pages.get("/knowledge")
async def knowledge_list(request: ConsoleRequest) -> Response:
    return await _list_page(request)


async def _list_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    definition, live = await _shown_definition(request), await request.project.definition()
    return await request.show("knowledge_list.html", error=error, definition=definition, live=live)


@pages.post("/knowledge")
async def add(request: ConsoleRequest) -> Response:
    try:
        name = request.project.knowledge_editor.add(request.sent("name").strip())
    except DeskhandError as error:
        return await _list_page(request, error)
    return request.go(address("knowledge", name), _("Added to the draft."))


@pages.get("/knowledge/{knowledge}")
async def knowledge(request: ConsoleRequest) -> Response:
    return await _knowledge_page(request)


async def _name(request: ConsoleRequest) -> str:
    name = request.asked("knowledge")
    if name not in (await _shown_definition(request)).settings.knowledge:
        raise NotFound(f"The draft has no knowledge {name!r:.80}.")
    return name


async def _knowledge_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    project, name = request.project, await _name(request)
    draft, syncs = project.editor.has_folder, project.knowledge.syncs
    # This is noted first. Otherwise a sync could end unseen, after the lists have been read.
    job, was_running = syncs.job(name), syncs.is_running(name)
    shown = await project.knowledge.version(draft=draft)
    summary = await KnowledgeSummary.of(name, shown, await project.knowledge.version())
    if summary.has_unindexed_files and not was_running and not job.error:
        job, was_running = syncs.start(name, shown, read_sites=False), True

    async def fetch(limit: int, cursor: str | None) -> tuple[list[Any], str | None]:
        start = whole_number("cursor", cursor or "0")
        end = start + limit
        return summary.files[start:end], str(end) if len(summary.files) > end else None

    files, links = await listed_page(request, PAGE_ROWS, fetch)
    definition = await _shown_definition(request)
    return await request.show(
        "knowledge.html",
        error=error,
        name=name,
        settings=shown.settings[name],
        summary=summary,
        files=files,
        pager=links,
        agents=agents_with(name, definition, await project.definition()),
        is_in_use=is_in_use(name, definition),
        job=job,
        syncing=was_running,
        questions=await project.knowledge.unanswered(name, _QUESTIONS),
        model_problems=await shown.model_problems(name) if not was_running else {},
        limits=limits,
        translated=translated,
        **await _trial(request, name),
    )


async def _trial(request: ConsoleRequest, name: str) -> dict[str, Any]:
    """Search as the tool would. `results` is None if the index is not ready in time."""
    query, results, project = request.asked("query").strip(), None, request.project
    if query:
        searching = project.knowledge.search(name, query, draft=project.editor.has_folder)
        with contextlib.suppress(TimeoutError):
            results = tool_answer(await asyncio.wait_for(searching, _SEARCH_SECONDS))["results"]
    return {"query": query, "results": results}


@pages.post("/knowledge/{knowledge}/remove")
async def remove(request: ConsoleRequest) -> Response:
    try:
        request.project.knowledge_editor.remove(await _name(request))
    except DeskhandError as error:
        return await _knowledge_page(request, error)
    return request.go(address("knowledge"), _("Removed from the draft."))


@pages.post("/knowledge/{knowledge}/sync")
async def sync(request: ConsoleRequest) -> Response:
    await _start_sync(request, name := await _name(request), read_sites=True)
    return request.go(address("knowledge", name))


async def _start_sync(request: ConsoleRequest, name: str, *, read_sites: bool) -> None:
    project = request.project
    shown = await project.knowledge.version(draft=project.editor.has_folder)
    project.knowledge.syncs.start(name, shown, read_sites=read_sites)


@pages.post("/knowledge/{knowledge}/upload")
async def upload(request: ConsoleRequest) -> Response:
    """Take one file as the whole body. The page starts indexing when it is next shown."""
    name = await _name(request)
    async with uploaded(request.http) as path:
        content = await asyncio.to_thread(path.read_bytes)
    request.project.knowledge_editor.add_file(name, request.asked("name"), content)
    return Response(status_code=204)


@pages.post("/knowledge/{knowledge}/files/remove")
async def remove_file(request: ConsoleRequest) -> Response:
    request.project.knowledge_editor.remove_file(name := await _name(request), request.sent("path"))
    return request.go(address("knowledge", name), _("Removed from the draft."))


@pages.post("/knowledge/{knowledge}/sites")
async def add_site(request: ConsoleRequest) -> Response:
    name, site = await _name(request), request.sent("site")
    try:
        (await request.project.web()).guard.check(parse_address(site))
        request.project.knowledge_editor.add_site(name, site)
    except DeskhandError as error:
        return await _knowledge_page(request, error)
    await _start_sync(request, name, read_sites=True)
    return request.go(address("knowledge", name), _("Added to the draft."))


@pages.post("/knowledge/{knowledge}/sites/remove")
async def remove_site(request: ConsoleRequest) -> Response:
    project, name = request.project, await _name(request)
    project.knowledge_editor.remove_site(name, request.sent("site"))
    if project.knowledge.syncs.is_running(name):
        await _start_sync(request, name, read_sites=True)
    return request.go(address("knowledge", name), _("Removed from the draft."))


@pages.post("/knowledge/{knowledge}/dismiss")
async def dismiss(request: ConsoleRequest) -> Response:
    name = await _name(request)
    await request.project.knowledge.dismiss(request.sent("question"))
    return request.go(address("knowledge", name), _("Question dismissed."))
