"""What a worker does for a project: triggers, due runs, dead processes' runs, and old runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from deskhand.background import repeat
from deskhand.processes import retention, triggers
from deskhand.processes.engine import Engine
from deskhand.processes.queues import Queues
from deskhand.processes.runtime import Runtime, RuntimeOf


class Worker:
    def __init__(
        self,
        engine: Engine,
        queues: Queues,
        runtime_of: RuntimeOf,
        current: Callable[[], Awaitable[Runtime]],
    ) -> None:
        """`current` gives the version whose schedules and settings are in force."""
        self._engine = engine
        self._queues = queues
        self._table = engine.table
        self._runtime_of = runtime_of
        self._current = current
        self._scheduled_until = time.time()

    async def work(self) -> None:
        """Execute runs, schedules and record triggers until cancelled."""
        await asyncio.gather(
            repeat(self._queues.take_due),
            repeat(lambda: triggers.start_for_changes(self._table, self._runtime_of), 0.1),
            repeat(self._start_scheduled, 0.5),
            repeat(self._engine.rescue_orphans, 1),
            repeat(self._purge, 60),
        )

    async def _start_scheduled(self) -> None:
        runtime, now = await self._current(), time.time()
        if any(process.trigger.schedule for process in runtime.definition.processes.values()):
            times = (self._scheduled_until, now)
            await triggers.start_scheduled(
                self._table, runtime.definition, await runtime.snapshot(), *times
            )
        self._scheduled_until = now

    async def _purge(self) -> bool:
        keep = (await self._current()).definition.settings.runs.keep
        return await retention.purge(self._table, keep)
