"""Jobs that go on for as long as a worker or a server does."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from deskhand.errors import DeskhandError

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE_SECONDS = 1


async def repeat(job: Callable[[], Awaitable[bool | None]], pause_seconds: float = 0) -> None:
    """Call a job until cancelled, with no pause if it returns True. Log a lasting failure once."""
    complaint = None
    while True:
        try:
            pause = 0 if await job() else pause_seconds
            complaint = None
        except Exception as error:
            if str(error) != complaint:
                log.warning("%s", error, exc_info=not isinstance(error, DeskhandError))
            complaint = str(error)
            pause = max(getattr(error, "retry_after", 0), _PAUSE_AFTER_FAILURE_SECONDS)
        await asyncio.sleep(pause)


async def stop(*tasks: asyncio.Task[None], grace_seconds: float = 0) -> None:
    """Cancel those that have not ended in that time, and wait until they have."""
    if tasks:
        if grace_seconds:
            await asyncio.wait(tasks, timeout=grace_seconds)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def wait_at_most(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
