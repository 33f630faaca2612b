"""What a worker does for a project: triggers, due runs, dead processes' runs, and old runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from deskhand.errors import DeskhandError
from deskhand.processes import durable, triggers
from deskhand.processes.engine import Engine, HostOf
from deskhand.processes.host import Host

log = logging.getLogger(__name__)

_RUNS_AT_ONCE = 100
_PURGED_AT_ONCE = 100


class Worker:
    def __init__(
        self, engine: Engine, host_of: HostOf, current: Callable[[], Awaitable[Host]]
    ) -> None:
        """`current` gives the version whose schedules and settings are in force."""
        self._engine = engine
        self._table = engine.table
        self._host_of = host_of
        self._current = current
        self._scheduled_until = time.time()

    async def work(self) -> None:
        """Until it is cancelled."""
        await asyncio.gather(
            _repeat(self._take_due, 0.1),
            _repeat(lambda: triggers.start_for_changes(self._table, self._host_of), 0.1),
            _repeat(self._start_scheduled, 0.5),
            _repeat(self._engine.requeue_orphans, 1),
            _repeat(self._purge, 60),
        )

    async def _take_due(self) -> None:
        if (room := _RUNS_AT_ONCE - len(self._engine.carrying)) > 0:
            await self._engine.take(await self._table.due(room))

    async def _start_scheduled(self) -> None:
        host, now = await self._current(), time.time()
        if any(process.trigger.schedule for process in host.definition.processes.values()):
            times = (self._scheduled_until, now)
            await triggers.start_scheduled(
                self._table, host.definition, await host.snapshot(), *times
            )
        self._scheduled_until = now

    async def _purge(self) -> bool:
        oldest_kept = time.time() - (await self._current()).definition.settings.runs.keep
        old = await self._table.where(f"finished_at < ? LIMIT {_PURGED_AT_ONCE}", oldest_kept)
        if old:
            # From here on they cannot be retried, so nothing will miss their journals.
            among = f"id IN ({', '.join('?' * len(old))}) AND finished_at + 0 < ?"
            old = await self._table.update(
                {"erased": True}, among, *(r.id for r in old), oldest_kept
            )
        if old:
            await durable.delete_journals(self._table.database, [run.id for run in old])
        for run in old:
            await self._table.remove(run.id)
        return bool(old)


async def _repeat(job: Callable[[], Awaitable[bool | None]], pause_seconds: float) -> None:
    """A job that answers True has more to do at once."""
    failing = False
    while True:
        try:
            more, failing = await job(), False
        except Exception as error:
            if not failing:
                log.warning("%s", error, exc_info=not isinstance(error, DeskhandError))
            more, failing = False, True
        await asyncio.sleep(1 if failing else 0 if more else pause_seconds)
