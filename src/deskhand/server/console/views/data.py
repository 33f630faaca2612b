"""The Data page: the collections, the quota, and one collection as a table."""

from collections import Counter
from typing import Any

from starlette.responses import Response

from deskhand.config.units import format_duration
from deskhand.errors import DeskhandError, InvalidArguments, InvalidKey
from deskhand.records import Record, RecordPage
from deskhand.server.console import conditions
from deskhand.server.console.addresses import address
from deskhand.server.console.language import _
from deskhand.server.console.paging import PAGE_ROWS, changed_address, pager
from deskhand.server.console.request import ConsoleRequest, Pages

pages = Pages("staff")

_WARN_AT_PERCENT = 80
_MOST_COLUMNS = 20


async def collection_counts(request: ConsoleRequest) -> dict[str, int]:
    """Count each collection, including empty ones that the settings or an agent name."""
    named = set((await request.records.settings()).collections)
    for agent in (await request.project.definition()).agents.values():
        named.update(agent.data.readable if agent.data else [])
    return dict(sorted((dict.fromkeys(named, 0) | await request.records.collections()).items()))


async def _state_of_store(request: ConsoleRequest) -> dict[str, Any]:
    settings, usage = await request.records.settings(), await request.records.usage()
    shares = [(usage.records, settings.quota.records), (usage.bytes, settings.quota.size)]
    percent = max(100 * used // most if most else 100 for used, most in shares)
    return {"settings": settings, "usage": usage, "percent": percent, "warn_at": _WARN_AT_PERCENT}


async def _overview(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    state, counts = await _state_of_store(request), await collection_counts(request)
    ttl = format_duration(state["settings"].default_ttl)
    return await request.show("data.html", error=error, counts=counts, default_ttl=ttl, **state)


@pages.get("/data")
async def overview(request: ConsoleRequest) -> Response:
    if not request.project.environment.datastore_on:
        return await request.show("data_off.html")
    return await _overview(request)


@pages.post("/data", "admin")
async def change_settings(request: ConsoleRequest) -> Response:
    saving, ttl = bool(request.sent("saving")), request.sent("default_ttl")
    if saving and request.sent("saving_was_on"):
        # Untouched, so a stale page does not undo someone's switching it off.
        saving = (await request.records.settings()).saving
    try:
        await request.project.editor.change_data(saving=saving, default_ttl=ttl)
    except DeskhandError as error:
        return await _overview(request, error)
    return request.go(address("data"), _("Settings saved. They are in force now."))


@pages.get("/data/{collection}")
async def table(request: ConsoleRequest) -> Response:
    collection, typed = (
        request.asked("collection"),
        conditions.from_query(request.http.query_params),
    )
    sort, descending, error = request.asked("sort"), bool(request.asked("down")), None
    try:
        page = await request.records.query(
            collection,
            list(conditions.to_conditions(typed)),
            prefix=request.asked("prefix").lstrip(),
            order_by=sort or None,
            descending=descending,
            limit=PAGE_ROWS,
            numeric_text=True,
            cursor=request.asked("cursor") or None,
        )
    except (InvalidArguments, InvalidKey) as refused:
        page, error = RecordPage([], None), refused

    def sorted_by(field: str) -> str:
        return changed_address(request, sort=field, down="1" * (field == sort and not descending))

    return await request.show(
        "collection.html",
        error=error,
        collection=collection,
        count=await request.records.count(collection),
        records=page.records,
        columns=columns_of(page.records),
        typed=typed,
        operators={op: _(label) for op, label in conditions.OPERATORS.items()},
        sorted_by=sorted_by,
        pager=pager(request, page.cursor),
        **await _state_of_store(request),
    )


def columns_of(records: list[Record]) -> list[str]:
    """Return the commonest fields, in the order in which they first appear."""
    seen = Counter(name for each in records if isinstance(each.value, dict) for name in each.value)
    commonest = dict(seen.most_common(_MOST_COLUMNS))
    return [name for name in seen if name in commonest]
