"""`data`: the store, with the operator's access, or held to the run's customer."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict
from typing import Any, TypeVar

from deskhand.errors import InvalidArguments
from deskhand.ids import optional_id
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_id
from deskhand.records import Access, Author, Record, Records
from deskhand.records.names import collection_name
from deskhand.retries import retry_on_outage

T = TypeVar("T")


async def run(at: Position) -> Any:
    return (await at.once(_act)).result


def records_of(at: Position, own_only: Iterable[str] = ()) -> Records:
    """Return the records as this node of this run may use them."""
    frame = at.frame
    access = Access(
        own_only=frozenset(own_only),
        customer=frame.run.customer,
        from_model=frame.run.from_model,
        run_owner=frame.id,
        depth=frame.depth,
        began=frame.run.created_at,
    )
    return frame.runtime.records.acting_as(Author(run=frame.run.id, node=at.label), access)


async def waiting_out_outages(at: Position, action: Callable[[], Awaitable[T]]) -> T:
    # A datastore that is switched off will not come back, so that is an error at once.
    return await (retry_on_outage(action) if at.frame.runtime.tools.records else action())


async def _act(entry: JournalEntry) -> Any:
    at, frame = entry.at, entry.at.frame
    given = dict(entry.render_with_secrets(at.node.written))
    given |= {name: an_id(given[name]) for name in ("key", "customer", "prefix") if name in given}
    op, collection = given.pop("op"), collection_name(given.pop("collection"))
    # A pool is nobody's, so a `take` holds only its claim to the customer.
    target = collection_name(given.get("into", collection))
    records = records_of(at, [target] if given.pop("own_only", False) else [])
    if at.node.data and at.node.data.writes and not frame.in_transaction:
        given["operation_id"] = at.stable_id(op, collection, given.get("key"))
    if not isinstance(given.get("where", []), list):
        raise InvalidArguments("'where' is a list, like [{field: total, op: gte, value: 100}].")

    async def perform() -> tuple[dict[str, Any], list[str | None]]:
        return await _perform(records, op, collection, dict(given))

    # This comes before the write, since one that is refused is in the journal too.
    await frame.journal.note_customers(optional_id("customer", given.get("customer")))
    result, customers = await waiting_out_outages(at, perform)
    await frame.journal.note_customers(*customers)
    return entry.secrets.hidden_in(result) if "saved" in result else result


async def _perform(
    records: Records, op: str, collection: str, given: dict[str, Any]
) -> tuple[dict[str, Any], list[str | None]]:
    """Return the node's result, and the customers whose values it shows or was given."""
    if op == "get":
        record = await records.get(collection, **given)
        if not record:
            return {"found": False}, []
        return {"found": True, **record.to_json()}, _customers_of(record)
    if op in ("set", "merge"):
        write = records.set if op == "set" else records.merge
        record = await write(collection, given.pop("key"), given.pop("value"), **given)
        return {"saved": True, **record.to_json()}, _customers_of(record)
    if op == "claim":
        return asdict(await records.claim(collection, **{"value": {}, **given})), []
    if op == "take":
        taken = await records.take(collection, **given)
        return taken.to_json(), [taken.customer]
    if op == "increment":
        return asdict(await records.increment(collection, **given)), []
    if op == "delete":
        return {"deleted": await records.delete(collection, **given)}, []
    if op == "count":
        return (await records.tally(collection, **given)).to_json(), []
    if op == "list":
        keys = await records.list_keys(collection, **given)
        return {"keys": keys.keys, "truncated": keys.truncated, "cursor": keys.cursor}, []
    page = await records.query(collection, **given)
    return {**page.to_json(), "truncated": page.truncated}, _customers_of(*page.records)


def _customers_of(*records: Record) -> list[str | None]:
    return [each for record in records for each in (record.customer, record.written_for)]
