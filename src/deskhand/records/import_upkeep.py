"""Finishing what imports leave in `record_staged`: published rows move, and abandoned ones go."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from deskhand.records.ledger import SWEEP_ROWS, Ledger
from deskhand.records.store import Store

_SLICE_SECONDS = 0.08


async def in_slices(store: Store, step: Callable[[Ledger], Awaitable[bool]]) -> None:
    """Repeat a step until it returns False, in transactions so short that others hardly wait."""
    while True:
        async with store.locked() as ledger:
            until = time.monotonic() + _SLICE_SECONDS
            while (more := await step(ledger)) and time.monotonic() < until:
                # SQLite writes on the event loop, which must go on serving reads.
                await asyncio.sleep(0)
        if not more:
            return
        await store.database.make_way()


async def move_some(ledger: Ledger, most: int = SWEEP_ROWS) -> bool:
    """Move some of the published rows into `records`. Return False if nothing is published."""
    if (id := ledger.imports.published) is None:
        return False
    if await ledger.move_published(most) < most:
        await ledger.imports.remove(id)
    return True


async def drop_some(ledger: Ledger) -> bool:
    """Drop some rows of an import that failed or whose process died. Return False if none has."""
    imports = ledger.imports
    for id, state in imports.by_id.items():
        if id != imports.published and state.alive_until < time.time():
            await imports.abandon(id)
            if await imports.drop_rows(id, SWEEP_ROWS) < SWEEP_ROWS:
                await imports.remove(id)
            return True
    return False


async def tidy_some(ledger: Ledger) -> bool:
    return await move_some(ledger) or await drop_some(ledger)


async def forget_customer(store: Store, customer: str) -> None:
    """Abandon the unpublished imports that hold a customer's data, and drop their rows."""
    holding = await store.database.scan(
        "SELECT DISTINCT import_id FROM record_staged"
        " WHERE project = ? AND (customer = ? OR written_for = ?)",
        *(store.project, customer, customer),
    )
    if holding:
        async with store.locked() as ledger:
            for (id,) in holding:
                await ledger.imports.abandon(id)
        await in_slices(store, drop_some)
