"""Import and export.

The browser sends the file once for the preview and again to import it. So nothing is kept in
between, and the two may reach different replicas.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from deskhand import limits, transfer
from deskhand.errors import DeskhandError, Forbidden, InvalidArguments, suggestion
from deskhand.http.events import event, event_stream
from deskhand.server.console.error_texts import for_script
from deskhand.server.console.rendering import render
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.views.data import collection_counts
from deskhand.server.uploads import uploaded
from deskhand.transfer import layout
from deskhand.transfer.options import Choices, parse_types
from deskhand.transfer.previewing import examine

pages = Pages("staff")

_PROGRESS_SECONDS = 0.2
# A dry run keeps other writers waiting, and each change to the form makes a new one.
_MOST_REHEARSED_ROWS = 10_000


@pages.get("/import")
async def import_form(request: ConsoleRequest) -> Response:
    collections = await collection_counts(request)
    return await request.show("import.html", collections=collections, most=limits.IMPORT_BYTES)


def _choices(request: ConsoleRequest) -> Choices:
    """The page's script asks for guessed types until the form has shown each column's."""
    asked, row = request.asked, request.asked("header_row").strip()
    return Choices(
        key=asked("key") or None,
        encoding=asked("encoding").strip() or None,
        delimiter=asked("delimiter") or None,
        sheet=asked("sheet") or None,
        header_row=whole_number("header row", row) if row else None,
        types=parse_types(filter(None, request.http.query_params.getlist("type"))),
        guess_types=bool(asked("guess_types")),
        locale=asked("locale") or None,
        skip_hidden=bool(asked("skip_hidden")),
        keep_totals=bool(asked("keep_totals")),
    )


async def _import(
    request: ConsoleRequest, path: Path, choices: Choices, **options: Any
) -> transfer.Imported:
    return await transfer.import_file(
        request.records,
        request.asked("collection").strip(),
        path,
        customer_column=request.asked("customer_column") or None,
        ttl=request.asked("ttl").strip() or None,
        name=request.asked("name"),
        **vars(choices),
        **options,
    )


@pages.post("/preview/import")
async def preview(request: ConsoleRequest) -> Response:
    from deskhand.transfer.opening import new_source

    collection, has_ttl = request.asked("collection").strip(), bool(request.asked("ttl").strip())
    source = await new_source(_choices(request), request.records, collection)
    seen, outcome, error = None, None, None
    async with uploaded(request.http) as path:
        try:
            seen = await examine(path, request.asked("name"), source, 5, has_ttl=has_ttl)
            if seen.key and seen.total <= _MOST_REHEARSED_ROWS:
                choices = replace(source.choices, key=seen.key)
                outcome = await _import(request, path, choices, dry_run=True)
        except DeskhandError as refused:
            # Another encoding, delimiter, sheet or header may help, so the form must offer them.
            if not (source.reading.encoding or source.reading.sheet):
                raise
            error = refused
    return request.fragment(
        "import_preview.html",
        seen=seen,
        reading=source.reading,
        outcome=outcome,
        error=error,
        usual_ttl=(await request.records.settings()).ttl(collection),
        needs_owners=seen and not _names_owners(seen) and await _needs_owners(request),
    )


def _names_owners(seen: transfer.Preview) -> bool:
    """Say whether the file is an export whose rows bring their own customers."""
    return layout.is_export(seen.columns) and any(row.get(layout.CUSTOMER) for row in seen.rows)


async def _needs_owners(request: ConsoleRequest) -> bool:
    """Say whether some agent would show these records to nobody."""
    agents = (await request.project.definition()).agents.values()
    guarded = {name for agent in agents if agent.data for name in agent.data.own_only}
    return request.asked("collection").strip() in guarded and not request.asked("customer_column")


@pages.post("/import")
async def import_file(request: ConsoleRequest) -> Response:
    if request.asked("declare") and not request.is_admin:
        raise Forbidden("Only an admin may declare fields.")
    async with AsyncExitStack() as stack:
        path = await stack.enter_async_context(uploaded(request.http))
        return event_stream(_progress(request, path, stack.pop_all()))


async def _progress(
    request: ConsoleRequest, path: Path, upload: AsyncExitStack
) -> AsyncIterator[bytes]:
    progress: dict[str, int] = {}

    def note(done: int, total: int) -> None:
        progress.update(done=done, total=total)

    async def import_and_tidy() -> transfer.Imported:
        async with upload:
            return await _import(request, path, _choices(request), on_progress=note)

    importing = asyncio.create_task(import_and_tidy())
    try:
        while not (await asyncio.wait([importing], timeout=_PROGRESS_SECONDS))[0]:
            yield event(progress, "progress")
        outcome = importing.result()
        declared = await _declare(request, outcome.reading.fields_to_declare)
        page = render("import_done.html", request=request, outcome=outcome, **declared)
        yield event({"html": page.decode()}, "done")
    except DeskhandError as error:
        yield event(for_script(error).to_json(), "error")
    finally:
        importing.cancel()


async def _declare(request: ConsoleRequest, fields: dict[str, str]) -> dict[str, Any]:
    """The records are saved by now, so a refusal is shown beside their count."""
    if not (fields and request.asked("declare")):
        return {"declared": [], "error": None}
    try:
        collection = request.asked("collection").strip()
        await request.project.editor.change_rules(collection, {"fields": fields})
    except DeskhandError as error:
        return {"declared": [], "error": error}
    return {"declared": list(fields), "error": None}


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
