"""Work on a whole store: its settings, and sweeping."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deskhand.background import stop
from deskhand.config.data import DataSettings
from deskhand.db import Database
from deskhand.errors import DeskhandError, InvalidProject
from deskhand.records import history, import_upkeep, indexes, indexing, replays, spans
from deskhand.records.ledger import SWEEP_ROWS, Ledger, parse_settings
from deskhand.records.names import fold, key_range
from deskhand.records.store import Store
from deskhand.records.view import Span, just_after

log = logging.getLogger(__name__)

_SCAN_KEYS = 1000
_SWEEP_EVERY_SECONDS = 60


async def hidden_keys(
    database: Database, project: int, new: DataSettings, now: float
) -> dict[str, str]:
    """Return the reason for each collection whose new `key_case` cannot be turned on."""
    found = await database.fetch("SELECT settings FROM record_ledgers WHERE project = ?", project)
    old = parse_settings(found[0][0]) if found else new
    reasons = {}
    for collection in new.collections:
        key_case = new.rules(collection).key_case
        left = Span(collection, *key_range("", None), None)
        if key_case in (None, old.rules(collection).key_case):
            continue
        while collection not in reasons and (
            keys := await spans.page(
                database.fetch, "key", project, left, now, _SCAN_KEYS, merged=True
            )
        ):
            left = left._replace(first=just_after(keys[-1][0]))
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
    """Save them under the lock, so that no key slips in between the check and the change."""
    if reasons := await hidden_keys(database, ledger.project, settings, ledger.now):
        raise InvalidProject(" ".join(reasons.values()))
    if _key_cases(settings) != _key_cases(ledger.settings):
        await ledger.taken_ranges.clear()
    if (max_age := settings.history.max_age) < ledger.settings.history.max_age:
        await history.shorten(ledger.transaction, ledger.project, max_age, SWEEP_ROWS)
    await indexes.declare(ledger.transaction, ledger.project, settings)
    await ledger.transaction.execute(
        "UPDATE record_ledgers SET settings = ? WHERE project = ?",
        settings.to_json(),
        ledger.project,
    )


def _key_cases(settings: DataSettings) -> dict[str, str]:
    return {name: case for name in settings.collections if (case := settings.rules(name).key_case)}


async def configure(store: Store, settings: DataSettings) -> None:
    store.forget_settings()
    if (await store.settings()).to_json() != settings.to_json():
        async with store.locked() as ledger:
            await save_settings(ledger, store.database, settings)
        store.note_new_settings()


async def sweep_once(store: Store) -> tuple[int, bool]:
    """Sweep one small batch. Return how many records went, and whether there was any work."""
    async with store.locked() as ledger:
        staged = await import_upkeep.tidy_some(ledger)
        removed = await ledger.remove_expired()
        await ledger.taken_ranges.sweep()
        tidied = await replays.sweep(ledger) + await history.sweep(
            ledger.transaction, store.project, ledger.settings.history, ledger.now, SWEEP_ROWS
        )
    return removed, bool(removed or tidied or staged)


async def sweep(store: Store) -> int:
    # What a dead import left may be much, and writers in other processes must get their turn.
    await import_upkeep.in_slices(store, import_upkeep.tidy_some)
    total, busy = 0, True
    while busy:
        removed, busy = await sweep_once(store)
        total += removed
    return total


@asynccontextmanager
async def sweeping(store: Store) -> AsyncIterator[None]:
    """Sweep now and then and keep the indexes up, for as long as the store is open."""

    async def sweep_now_and_then() -> None:
        while store.on:
            await asyncio.sleep(_SWEEP_EVERY_SECONDS)
            try:
                await sweep(store)
            except DeskhandError as error:
                log.warning("Expired records were not swept: %s", error.message)

    jobs = [asyncio.create_task(job) for job in (sweep_now_and_then(), indexing.keep_up(store))]
    try:
        yield
    finally:
        await stop(*jobs)
    # Commands are over long before the first sweep, so each that wrote does a little.
    if store.has_written:
        with contextlib.suppress(DeskhandError):
            await sweep_once(store)
