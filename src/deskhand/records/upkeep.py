"""Work on a whole store: its settings, sweeping, and erasing a customer."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deskhand.config.data import DataSettings
from deskhand.db import Database
from deskhand.errors import DeskhandError, InvalidProject
from deskhand.records import events, history, replays
from deskhand.records.access import Author
from deskhand.records.ledger import SWEEP_ROWS, Ledger, parse_settings
from deskhand.records.names import fold
from deskhand.records.rows import Address, Stored
from deskhand.records.store import Store

log = logging.getLogger(__name__)

_SCAN_KEYS = 1000
_SWEEP_EVERY_SECONDS = 60


async def hidden_keys(
    database: Database, project: int, new: DataSettings, now: float
) -> dict[str, str]:
    """Why each collection's new `key_case` cannot be turned on, if it cannot."""
    found = await database.fetch("SELECT settings FROM record_ledgers WHERE project = ?", project)
    old = parse_settings(found[0][0]) if found else new
    reasons = {}
    for collection in new.collections:
        key_case, after = new.rules(collection).key_case, ""
        if key_case in (None, old.rules(collection).key_case):
            continue
        while collection not in reasons and (
            keys := await database.fetch(
                "SELECT key FROM records WHERE project = ? AND collection = ? AND key > ?"
                f" AND expires_at + 0 > ? ORDER BY key LIMIT {_SCAN_KEYS}",
                *(project, collection, after, now),
            )
        ):
            after = keys[-1][0]
            if hidden := next((key for (key,) in keys if fold(key, key_case) != key), None):
                reasons[collection] = (
                    f"'key_case: {key_case}' would hide the key {hidden!r} in {collection!r}. "
                    f"Take the rule out, save such keys again in {key_case} case and delete the "
                    "old ones, then put it back."
                )
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
    return reasons


async def save_settings(ledger: Ledger, database: Database, settings: DataSettings) -> None:
    """Under the lock, so that no key slips in between the check and the change."""
    if reasons := await hidden_keys(database, ledger.project, settings, ledger.now):
        raise InvalidProject(" ".join(reasons.values()))
    await ledger.transaction.execute(
        "UPDATE record_ledgers SET settings = ? WHERE project = ?",
        settings.to_json(),
        ledger.project,
    )


async def configure(store: Store, settings: DataSettings) -> None:
    store.forget_settings()
    if (await store.settings()).to_json() != settings.to_json():
        async with store.locked() as ledger:
            await save_settings(ledger, store.database, settings)
        store.forget_settings()


async def sweep_once(store: Store) -> tuple[int, bool]:
    """One small batch: how many records it removed, and whether it found anything to do."""
    async with store.locked() as ledger:
        removed = await ledger.remove_expired()
        tidied = await replays.sweep(ledger) + await history.sweep(
            ledger.transaction, store.project, ledger.settings.history, ledger.now, SWEEP_ROWS
        )
    return removed, bool(removed or tidied)


async def sweep(store: Store) -> int:
    total, busy = 0, True
    while busy:
        removed, busy = await sweep_once(store)
        total += removed
    return total


@asynccontextmanager
async def sweeping(store: Store) -> AsyncIterator[None]:
    """Sweep now and then, for as long as the store is open."""

    async def sweep_now_and_then() -> None:
        while store.on:
            await asyncio.sleep(_SWEEP_EVERY_SECONDS)
            try:
                await sweep(store)
            except DeskhandError as error:
                log.warning("Expired records were not swept: %s", error.message)

    sweeper = asyncio.create_task(sweep_now_and_then())
    try:
        yield
    finally:
        sweeper.cancel()
        await asyncio.wait([sweeper])
    # Commands are over long before the first sweep, so each that wrote does a little.
    if store.has_written:
        with contextlib.suppress(DeskhandError):
            await sweep_once(store)


async def erase_customer(store: Store, customer: str, author: Author) -> int:
    """Says how many records were removed or emptied."""
    erased = 0
    for column in ("customer", "written_for"):
        more = True
        while more:
            async with store.locked() as ledger:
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
    return erased


def _erase(ledger: Ledger, address: Address, stored: Stored, author: Author) -> None:
    collection, key = address
    if stored.owner is None and not ledger.settings.rules(collection).write_once:
        ledger.delete(address, "erase", author)
        return
    # The key stays taken, or being erased would be a way to use a code twice.
    emptied = stored._replace(
        version=ledger.last_version + 1,
        updated_at=ledger.now,
        customer=None,
        written_for=None,
        bytes=len(key.encode()) + len("null"),
        value="null",
    )
    ledger.put(address, emptied, "erase", author, None)
