"""The records that are one customer's, and their erasure."""

from deskhand.records import events, history, import_upkeep, indexing, replays, staging
from deskhand.records.access import Author
from deskhand.records.ledger import Ledger
from deskhand.records.rows import Address, Stored
from deskhand.records.store import Store


async def addresses_of(store: Store, customer: str) -> list[Address]:
    """Return the live records that belong to a customer, or that they had an agent write."""
    found: set[Address] = set()
    for column in ("customer", "written_for"):
        condition = f"project = ? AND {column} = ? AND expires_at + 0 > ?"
        rows = await store.database.fetch(
            staging.select_merged("collection, key", store.project, condition),
            *2 * (store.project, customer, store.clock()),
        )
        found.update((row[0], row[1]) for row in rows)
    return sorted(found)


async def erase_customer(store: Store, customer: str, author: Author) -> int:
    """Remove or empty a customer's records, and return how many there were."""
    # This comes first, or an import could be published behind the erasure's back.
    await import_upkeep.forget_customer(store, customer)
    await import_upkeep.in_slices(store, import_upkeep.move_some)
    erased = 0
    for column in ("customer", "written_for"):
        more = True
        while more:
            async with store.locked() as ledger:
                if await import_upkeep.move_some(ledger):
                    continue
                more = await ledger.load_where(f"{column} = ?", customer) > 0
                for address, stored in ledger.loaded():
                    if column == "customer":
                        await history.forget_key(ledger.transaction, store.project, address)
                    _erase(ledger, address, stored, author)
                    erased += 1
    async with store.locked() as ledger:
        await history.forget_customer(ledger.transaction, store.project, customer)
        await events.forget_customer(ledger.transaction, store.project, customer)
        await replays.forget_customer(ledger.transaction, store.project, customer)
        if erased:
            # The end of a range may be one of their keys.
            await ledger.taken_ranges.clear()
    # An index that is being dropped no longer follows the records, and may hold their values.
    await indexing.catch_up(store, build=False)
    return erased


def _erase(ledger: Ledger, address: Address, stored: Stored, author: Author) -> None:
    collection, key = address
    rules = ledger.settings.rules(collection)
    if rules.on_erase == "free" or (stored.owner is None and not rules.write_once):
        ledger.delete(address, "erase", author)
        return
    # The key stays taken, or being erased would be a way to use a code twice.
    emptied = stored._replace(
        version=ledger.last_version + 1,
        updated_at=ledger.now,
        customer=None,
        # A claim's owner is often the customer's id.
        owner=stored.owner and "",
        written_for=None,
        bytes=len(key.encode()) + len("null"),
        value="null",
    )
    ledger.put(address, emptied, "erase", author, None)
