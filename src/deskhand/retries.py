"""Waits out a database that is away. Use it only for work that is safe to repeat."""

import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed

from deskhand.errors import StorageUnavailable, TimedOut

log = logging.getLogger(__name__)

T = TypeVar("T")
PAUSE_SECONDS = 1
OUTAGES = (StorageUnavailable, TimedOut)


class Interrupted(Exception):
    """The database is well, but another process came between. The work should be tried again."""


async def retry_on_outage(action: Callable[[], Awaitable[T]]) -> T:
    """Call the action until the database lets it through. An outage is logged once."""
    # Setting tenacity up costs as much as a query, and nearly every first try succeeds.
    with contextlib.suppress(*OUTAGES, Interrupted):
        return await action()
    warned = False

    def warn(attempt: RetryCallState) -> None:
        nonlocal warned
        error = attempt.outcome and attempt.outcome.exception()
        if isinstance(error, OUTAGES) and not warned:
            log.warning("Work is waiting for the database. %s", error.message)
            warned = True

    # tenacity awaits only what it can tell is a coroutine function, and a lambda is not one.
    async def attempt() -> T:
        return await action()

    retrying = AsyncRetrying(
        retry=retry_if_exception_type((*OUTAGES, Interrupted)),
        wait=wait_fixed(PAUSE_SECONDS),
        before_sleep=warn,
    )
    return await retrying(attempt)
