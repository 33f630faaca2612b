"""A run waits out a database that is away, since every write of a run may be repeated."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from deskhand.errors import StorageUnavailable, TimedOut

log = logging.getLogger(__name__)

T = TypeVar("T")
PAUSE_SECONDS = 1


class Interrupted(Exception):
    """The database is well, but another process came between."""


async def patiently(action: Callable[[], Awaitable[T]]) -> T:
    warned = False
    while True:
        try:
            return await action()
        except (StorageUnavailable, TimedOut) as error:
            if not warned:
                log.warning("A run is waiting for the database. %s", error.message)
            warned = True
        except Interrupted:
            pass
        await asyncio.sleep(PAUSE_SECONDS)
