"""Builds and drops indexes in short steps, between which writers get their turn.

A step holds the ledger's lock and saves how far it got. So any replica can take the next one, and
none is made twice.
"""

import asyncio
import logging
import time
from itertools import accumulate

from deskhand.background import wait_at_most
from deskhand.db import Row
from deskhand.errors import DeskhandError
from deskhand.records import indexes
from deskhand.records.indexes import Index
from deskhand.records.ledger import Ledger
from deskhand.records.store import Store
from deskhand.records.values import decode_value

log = logging.getLogger(__name__)

_STEP_RECORDS = 1000
_STEP_ENTRIES = 2000
_STEP_BYTES = 2 * 1024**2
_LOOK_EVERY_SECONDS = 60
_START_AFTER_SECONDS = 0.2


async def keep_up(store: Store) -> None:
    """Do what there is to do whenever the settings change or a query misses an index."""
    while store.on:
        await wait_at_most(store.index_wanted, _LOOK_EVERY_SECONDS)
        # A short command is over by then, and leaves the work to a server.
        await asyncio.sleep(_START_AFTER_SECONDS)
        store.index_wanted.clear()
        try:
            await catch_up(store)
        except DeskhandError as error:
            log.warning("The indexes of declared fields are not finished: %s", error.message)


async def catch_up(store: Store, *, build: bool = True) -> None:
    """Drop the indexes that are no longer declared, and build those that are."""
    known = await indexes.load(store.database.fetch, store.project)
    ready = {(index.collection, index.definition) for index in known if index.state == "ready"}
    if len(ready) == len(known) and ready == indexes.wanted(await store.settings()):
        return
    async with store.locked() as ledger:
        await indexes.declare(ledger.transaction, store.project, ledger.settings)
    while True:
        began = time.monotonic()
        if not await step(store, build=build):
            return
        # Writers in other processes poll for SQLite's lock, so it must be seen to be free.
        await asyncio.sleep((time.monotonic() - began) / 3)


async def step(store: Store, *, build: bool = True) -> bool:
    """Do a little of the work, and say whether there was any."""
    async with store.locked() as ledger:
        known = await indexes.load(ledger.transaction.execute, store.project)
        building = (index for index in known if build and index.state == "building")
        if index := next(building, None):
            await _build_some(ledger, index)
        elif index := next((index for index in known if index.state == "dropping"), None):
            await _drop_some(ledger, index)
    return index is not None


async def _build_some(ledger: Ledger, index: Index) -> None:
    transaction, project = ledger.transaction, ledger.project
    if not (field := index.field(ledger.settings)):
        await indexes.declare(transaction, project, ledger.settings)
        return
    following = "FROM records WHERE project = ? AND collection = ? AND key > ? ORDER BY key LIMIT ?"
    place = (project, index.collection, index.built_to)
    sizes = await transaction.execute(f"SELECT bytes {following}", *place, _STEP_RECORDS)
    most = sum(total <= _STEP_BYTES for total in accumulate(size for (size,) in sizes))
    added: list[Row] = []
    for key, text in await transaction.execute(f"SELECT key, value {following}", *place, most):
        added += indexes.entries(project, index, field, key, decode_value(text))
        if len(added) >= _STEP_ENTRIES:
            break
    await transaction.execute_bulk(indexes.ADD, added)
    state = ("building", added[-1][2]) if added else ("ready", "")
    await indexes.set_state(transaction, project, index, *state)


async def _drop_some(ledger: Ledger, index: Index) -> None:
    transaction, project = ledger.transaction, ledger.project
    its_entries = "FROM record_index_entries WHERE project = ? AND id = ?"
    for each in (index.id, index.words_id):
        if keys := await transaction.execute(
            f"SELECT key {its_entries} ORDER BY key LIMIT {_STEP_ENTRIES}", project, each
        ):
            await transaction.execute(
                f"DELETE {its_entries} AND key <= ?", project, each, *keys[-1]
            )
            return
    await indexes.set_state(transaction, project, index, "gone")
