"""One collection as a table, and the records that were deleted from it."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import InvalidArguments, InvalidKey
from deskhand.records.results import Deletion
from deskhand.server.console import conditions
from deskhand.server.console.columns import Columns
from deskhand.server.console.language import _
from deskhand.server.console.paging import (
    PAGE_ROWS,
    changed_address,
    listed_page,
    page_number,
    pager,
)
from deskhand.server.console.record_search import ALWAYS_COUNTED_RECORDS, Found, RecordSearch
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.views.data import state_of_store

pages = Pages("staff")


@pages.get("/data/{collection}")
async def table(request: ConsoleRequest) -> Response:
    collection, query = request.asked("collection"), request.http.query_params
    typed, state = conditions.from_query(query), await state_of_store(request)
    sort, descending, error = request.asked("sort"), bool(request.asked("down")), None
    number, count = page_number(request), await request.records.count(collection)
    must_count = count <= ALWAYS_COUNTED_RECORDS or bool(request.asked("count"))
    try:
        search = RecordSearch(
            *(request.records, collection, state["settings"], typed),
            *(request.asked("prefix").strip(), sort, descending),
        )
        found = await search.run(number, request.asked("cursor"), must_count)
    except (InvalidArguments, InvalidKey) as refused:
        found, error = Found(), refused

    def sorted_by(field: str) -> str:
        return changed_address(request, sort=field, down="1" * (field == sort and not descending))

    def changed(**changes: Any) -> str:
        return changed_address(request, same_page=True, **changes)

    chosen, in_use = query.getlist("column"), [sort, *(each.field for each in typed)]
    return await request.show(
        "collection.html",
        error=error,
        collection=collection,
        count=count,
        found=found,
        unfinished=await request.records.unfinished_indexes(collection),
        skipped=(number - 1) * PAGE_ROWS,
        columns=Columns.of(found.records, chosen, in_use, every=bool(request.asked("wide"))),
        typed=typed,
        operators={op: _(label) for op, label in conditions.OPERATORS.items()},
        sorted_by=sorted_by,
        changed=changed,
        first_page=changed_address(request),
        pager=pager(request, found.cursor, number),
        **state,
    )


@pages.get("/data/{collection}/deleted")
async def deleted(request: ConsoleRequest) -> Response:
    collection, prefix = request.asked("collection"), request.asked("prefix").strip()

    async def fetch(limit: int, cursor: str | None) -> tuple[list[Deletion], str | None]:
        before = whole_number("cursor", cursor) if cursor else None
        found = await request.records.deletions(collection, prefix, limit=limit + 1, before=before)
        return found[:limit], str(found[-2].version) if len(found) > limit else None

    deletions, links = await listed_page(request, PAGE_ROWS, fetch)
    return await request.show(
        "deleted.html",
        collection=collection,
        deletions=deletions,
        kept=(await request.records.settings()).history.max_age,
        pager=links,
    )
