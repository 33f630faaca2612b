"""A test or a publication that the console began, and that may outlast its request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from deskhand import background
from deskhand.errors import DeskhandError, InternalError, VersionConflict
from deskhand.scenarios.table import LEASE_SECONDS, ScenarioTable

log = logging.getLogger(__name__)

T = TypeVar("T")


class Jobs:
    def __init__(self, table: ScenarioTable) -> None:
        self._table = table
        self._tasks: set[asyncio.Task[Any]] = set()

    async def close(self) -> None:
        await background.stop(*self._tasks)

    async def start(
        self, work: Callable[[], Awaitable[T]], *, publishing: bool, wait_seconds: float
    ) -> T | None:
        """Return the work's result, or None if it goes on in the background."""
        if not await self._table.begin_job(publishing=publishing):
            raise VersionConflict("The scenarios are running already. Wait until they end.")
        is_awaited, has_ended = True, False

        async def job() -> T | DeskhandError:
            nonlocal has_ended
            outcome = await self._under_lease(work)
            has_ended = True
            # An error that the request still waits for is shown there, and only there.
            error = outcome if isinstance(outcome, DeskhandError) else None
            await self._table.end_job(None if is_awaited else error)
            return outcome

        self._tasks.add(task := asyncio.create_task(job()))
        task.add_done_callback(self._tasks.discard)
        try:
            await asyncio.wait([task], timeout=wait_seconds)
        finally:
            is_awaited = False
        if not has_ended:
            return None
        if isinstance(result := await asyncio.shield(task), DeskhandError):
            raise result
        return result

    async def _under_lease(self, work: Callable[[], Awaitable[T]]) -> T | DeskhandError:
        renewal = asyncio.create_task(background.repeat(self._table.renew_job, LEASE_SECONDS / 3))
        try:
            return await work()
        except DeskhandError as error:
            return error
        except Exception:
            log.exception("The scenarios could not be run")
            return InternalError("The scenarios could not be run. The log says why.")
        finally:
            await background.stop(renewal)
