"""Import and export.

The browser sends the file once for the preview and again to import it. So nothing is kept in
between, and the two may reach different replicas.
"""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from deskhand import limits, transfer
from deskhand.errors import DeskhandError, InvalidArguments, suggestion
from deskhand.http.events import event, event_stream
from deskhand.server.console.error_texts import for_script
from deskhand.server.console.rendering import render
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.views.data import collection_counts

pages = Pages("staff")

_PROGRESS_SECONDS = 0.2
# A dry run keeps other writers waiting, and each change to the form makes a new one.
_MOST_REHEARSED_ROWS = 10_000


@pages.get("/import")
async def import_form(request: ConsoleRequest) -> Response:
    collections = await collection_counts(request)
    return await request.show("import.html", collections=collections, most=limits.IMPORT_BYTES)


@asynccontextmanager
async def _uploaded(request: ConsoleRequest) -> AsyncIterator[Path]:
    if request.sent_a_form:
        raise InvalidArguments("Send the file itself as the body, not a form.")
    with tempfile.TemporaryDirectory(prefix="deskhand-") as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            async for chunk in request.http.stream():
                await asyncio.to_thread(file.write, chunk)
        yield path


async def _import(
    request: ConsoleRequest, path: Path, key: str, **options: Any
) -> transfer.Imported:
    return await transfer.import_file(
        *(request.records, request.asked("collection").strip(), path),
        key=key,
        customer_column=request.asked("customer_column") or None,
        ttl=request.asked("ttl").strip() or None,
        name=request.asked("name"),
        **options,
    )


@pages.post("/preview/import")
async def preview(request: ConsoleRequest) -> Response:
    async with _uploaded(request) as path:
        seen = await transfer.preview(path, name=request.asked("name"), rows=5)
        key = request.asked("key") if request.asked("key") in seen.columns else seen.key
        outcome, error = None, None
        try:
            if key and seen.total <= _MOST_REHEARSED_ROWS:
                outcome = await _import(request, path, key, dry_run=True)
        except DeskhandError as refused:
            error = refused
    usual = (await request.records.settings()).ttl(request.asked("collection").strip())
    shown = {"seen": seen, "key": key, "outcome": outcome, "error": error, "usual_ttl": usual}
    return request.fragment(
        "import_preview.html", needs_owners=await _needs_owners(request), **shown
    )


async def _needs_owners(request: ConsoleRequest) -> bool:
    """Say whether some agent would show these records to nobody."""
    agents = (await request.project.definition()).agents.values()
    guarded = {name for agent in agents if agent.data for name in agent.data.own_only}
    return request.asked("collection").strip() in guarded and not request.asked("customer_column")


@pages.post("/import")
async def import_file(request: ConsoleRequest) -> Response:
    async with AsyncExitStack() as stack:
        path = await stack.enter_async_context(_uploaded(request))
        return event_stream(_progress(request, path, stack.pop_all()))


async def _progress(
    request: ConsoleRequest, path: Path, upload: AsyncExitStack
) -> AsyncIterator[bytes]:
    progress: dict[str, int] = {}

    def note(done: int, total: int) -> None:
        progress.update(done=done, total=total)

    async def import_and_tidy() -> transfer.Imported:
        async with upload:
            return await _import(request, path, request.asked("key"), on_progress=note)

    importing = asyncio.create_task(import_and_tidy())
    try:
        while not (await asyncio.wait([importing], timeout=_PROGRESS_SECONDS))[0]:
            yield event(progress, "progress")
        page = render("import_done.html", request=request, outcome=importing.result())
        yield event({"html": page.decode()}, "done")
    except DeskhandError as error:
        yield event(for_script(error).to_json(), "error")
    finally:
        importing.cancel()


@pages.get("/data/{collection}/export")
async def export(request: ConsoleRequest) -> Response:
    collection, format = request.asked("collection"), request.asked("format")
    if format not in transfer.FORMATS:
        raise InvalidArguments(
            f"{format!r:.80} is no format. {suggestion(format, transfer.FORMATS)}"
        )
    chunks = transfer.export(request.records, collection, format)
    # Before the answer begins, so that a refusal is still a page.
    first = await anext(chunks, b"")

    async def whole() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    saved_as = f"attachment; filename*=UTF-8''{quote(collection)}.{format}"
    return StreamingResponse(
        whole(), 200, {"Content-Disposition": saved_as}, transfer.FORMATS[format]
    )
