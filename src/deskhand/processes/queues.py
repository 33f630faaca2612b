"""Decides which due runs an engine executes next. Each process has a queue, oldest first."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from deskhand import limits
from deskhand.background import wait_at_most
from deskhand.errors import NotFound
from deskhand.processes.engine import Engine
from deskhand.processes.run import Run
from deskhand.processes.runtime import Runtime, RuntimeOf

# Other replicas add runs and free places without telling this one.
_POLL_SECONDS = 0.1


class Queues:
    def __init__(
        self, engine: Engine, runtime_of: RuntimeOf, current: Callable[[], Awaitable[Runtime]]
    ) -> None:
        """`current` gives the version whose `concurrency` is in force, for older runs too."""
        self._engine = engine
        self._table = engine.table
        self._runtime_of = runtime_of
        self._current = current
        self._taking = asyncio.Lock()
        self._awaited: dict[str, float] = {}
        """A caller here waits for each of these processes' runs that were due by that time."""
        self._has_awaited = asyncio.Event()

    async def concurrency(self, process: str) -> int | None:
        try:
            runtime = await self._current()
        except NotFound:
            # Nothing is published, so these runs began on a draft.
            if not (snapshot := await self._table.latest_snapshot(process)):
                return None
            runtime = await self._runtime_of(snapshot)
        settings = runtime.definition.processes.get(process)
        return settings.concurrency if settings else None

    async def take_due(self) -> bool:
        """Take every process's share, and then wait until there may be more to take."""
        self._engine.changed.clear()
        await self._take(dict.fromkeys(await self._table.processes_due(), time.time()))
        await wait_at_most(self._engine.changed, _POLL_SECONDS)
        return True

    async def take_in_turn(self, run: Run) -> None:
        """Execute a due run without a worker. Under a `concurrency`, those before it go first."""
        if run.due_at is None or run.due_at > time.time():
            return
        if not await self.concurrency(run.process):
            await self._engine.take([run.id])
        elif run.due_at > self._awaited.get(run.process, 0):
            self._awaited[run.process] = run.due_at
            self._has_awaited.set()
            await self._take({run.process: run.due_at})

    async def take_awaited(self) -> bool:
        """Go on with the queues that `take_in_turn` began on, also when its caller has gone."""
        await self._has_awaited.wait()
        self._engine.changed.clear()
        await self._take(awaited := dict(self._awaited))
        for process, due_by in awaited.items():
            if not await self._table.has_due(process, due_by) and self._awaited[process] == due_by:
                del self._awaited[process]
        if not self._awaited:
            self._has_awaited.clear()
        await wait_at_most(self._engine.changed, _POLL_SECONDS)
        return True

    async def _take(self, due_by: dict[str, float]) -> None:
        engine = self._engine
        async with self._taking:
            busy = Counter(engine.processes.values())
            waiting = sorted(due_by, key=busy.__getitem__)
            for index, process in enumerate(waiting):
                share = (limits.RUNS_AT_ONCE - len(engine.executing)) // (len(waiting) - index)
                room = max(share, limits.RUNS_RESERVED_PER_PROCESS - busy[process])
                if room > 0 and not engine.stopping:
                    concurrency = await self.concurrency(process)
                    for run in await self._table.take_next(
                        engine.id, process, due_by[process], room, concurrency, engine.executing
                    ):
                        engine.execute(run)
