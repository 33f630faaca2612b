"""The Data page: the collections, the quota, and one collection as a table."""

from collections import Counter
from typing import Any

from starlette.responses import Response

from deskhand.config.units import format_duration
from deskhand.errors import DeskhandError, InvalidArguments, InvalidKey
from deskhand.records import Record, RecordPage
from deskhand.server.console import conditions
from deskhand.server.console.addresses import address
from deskhand.server.console.paging import PAGE_ROWS, changed_address, pager
from deskhand.server.console.visit import Pages, Visit

pages = Pages("staff")

_WARN_AT_PERCENT = 80
_MOST_COLUMNS = 20


async def collection_counts(visit: Visit) -> dict[str, int]:
    """With the empty ones that the settings or an agent name."""
    named = set((await visit.records.settings()).collections)
    for agent in (await visit.project.definition()).agents.values():
        named.update(agent.data.readable if agent.data else [])
    return dict(sorted((dict.fromkeys(named, 0) | await visit.records.collections()).items()))


async def _state_of_store(visit: Visit) -> dict[str, Any]:
    settings, usage = await visit.records.settings(), await visit.records.usage()
    shares = [(usage.records, settings.quota.records), (usage.bytes, settings.quota.size)]
    percent = max(100 * used // most if most else 100 for used, most in shares)
    return {"settings": settings, "usage": usage, "percent": percent, "warn_at": _WARN_AT_PERCENT}


async def _overview(visit: Visit, error: DeskhandError | None = None) -> Response:
    state, counts = await _state_of_store(visit), await collection_counts(visit)
    ttl = format_duration(state["settings"].default_ttl)
    return await visit.show("data.html", error=error, counts=counts, default_ttl=ttl, **state)


@pages.get("/data")
async def overview(visit: Visit) -> Response:
    if not visit.project.environment.datastore_on:
        return await visit.show("data_off.html")
    return await _overview(visit)


@pages.post("/data", "admin")
async def change_settings(visit: Visit) -> Response:
    saving, ttl = bool(visit.sent("saving")), visit.sent("default_ttl")
    if saving and visit.sent("saving_was_on"):
        # Untouched, so a stale page does not undo someone's switching it off.
        saving = (await visit.records.settings()).saving
    try:
        await visit.project.editor.change_data(saving=saving, default_ttl=ttl)
    except DeskhandError as error:
        return await _overview(visit, error)
    return visit.go(address("data"), "Settings saved. They are in force now.")


@pages.get("/data/{collection}")
async def table(visit: Visit) -> Response:
    collection, typed = visit.asked("collection"), conditions.typed_in(visit.request.query_params)
    sort, descending, error = visit.asked("sort"), bool(visit.asked("down")), None
    try:
        page = await visit.records.query(
            collection,
            list(conditions.for_the_store(typed)),
            prefix=visit.asked("prefix").lstrip(),
            order_by=sort or None,
            descending=descending,
            limit=PAGE_ROWS,
            numeric_text=True,
            cursor=visit.asked("cursor") or None,
        )
    except (InvalidArguments, InvalidKey) as refused:
        page, error = RecordPage([], None), refused

    def sorted_by(field: str) -> str:
        return changed_address(visit, sort=field, down="1" * (field == sort and not descending))

    return await visit.show(
        "collection.html",
        error=error,
        collection=collection,
        count=await visit.records.count(collection),
        records=page.records,
        columns=columns_of(page.records),
        typed=typed,
        operators=conditions.OPERATORS,
        sorted_by=sorted_by,
        pager=pager(visit, page.cursor),
        **await _state_of_store(visit),
    )


def columns_of(records: list[Record]) -> list[str]:
    """The commonest fields, in the order in which they first appear."""
    seen = Counter(name for each in records if isinstance(each.value, dict) for name in each.value)
    commonest = dict(seen.most_common(_MOST_COLUMNS))
    return [name for name in seen if name in commonest]
