"""A run's journal, as the process that executes the run writes it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Protocol

from deskhand.errors import DeskhandError
from deskhand.processes import durable
from deskhand.processes.frame import Waiting
from deskhand.processes.heartbeat import Heartbeat
from deskhand.processes.run import Run
from deskhand.processes.run_table import RunTable
from deskhand.records.results import moment
from deskhand.retries import PAUSE_SECONDS, retry_on_outage

# A journal of up to this many steps is quick to replay, so its run waits as a row alone.
_SHORT_JOURNAL_STEPS = 20
# A node that ends sooner is never shown as running, which saves most nodes a write.
_NOTED_AFTER_SECONDS = 0.25


class RunOwner(Protocol):
    """What a journal needs of the engine that executes its run."""

    table: RunTable
    executor: durable.Executor
    heartbeat: Heartbeat
    executing: dict[str, asyncio.Task[None]]
    stopping: bool

    @property
    def id(self) -> str: ...


class DurableJournal:
    """Implements `frame.Journal` with DBOS."""

    def __init__(self, engine: RunOwner, run: Run) -> None:
        self._engine = engine
        self._run = run
        self._noted = {None, run.customer}
        self._nested_in: int | None = None
        self._unsaved: dict[tuple[int | None, int], Any] = {}
        """It keeps results that could not be stored yet, so that no action is repeated."""
        self._noting: asyncio.Task[None] | None = None
        self.next_step = 1
        self.parked: asyncio.Future[Waiting] = asyncio.Future()
        """It is done while the run waits in memory."""
        self._woken: asyncio.Future[Run] = asyncio.Future()

    async def _stop_unless_owned(self) -> None:
        engine, id = self._engine, self._run.id
        if engine.stopping or not await retry_on_outage(
            lambda: engine.table.is_executed_by(id, engine.id)
        ):
            # The run was cancelled or taken over, or the engine stops. This ends the wait below.
            engine.executing[id].cancel()
            await asyncio.Event().wait()

    async def step(self, name: str, action: Callable[[int], Awaitable[Any]]) -> Any:
        nested_in, acted = self._nested_in, 0

        async def act(number: int) -> Any:
            nonlocal acted
            acted = number
            if (nested_in, number) not in self._unsaved:
                self._unsaved[nested_in, number] = await action(number)
            return self._unsaved[nested_in, number]

        await self._stop_unless_owned()
        with self._shown_as_running(name) if nested_in is None else contextlib.nullcontext():
            result = await durable.step(name, act)
        self._unsaved.pop((nested_in, acted), None)
        if nested_in is None:
            self.next_step += 1
        return result

    @contextlib.contextmanager
    def _shown_as_running(self, path: str) -> Iterator[None]:
        step, began = self.next_step, time.time()

        async def note() -> None:
            running = {"step": step, "path": path, "started_at": moment(began).isoformat()}
            mine = ("id = ? AND worker = ?", self._run.id, self._engine.id)
            with contextlib.suppress(DeskhandError):
                await self._engine.table.update({"running": running}, *mine)

        def start_noting() -> None:
            self._noting = asyncio.create_task(note())

        timer = asyncio.get_running_loop().call_later(_NOTED_AFTER_SECONDS, start_noting)
        try:
            yield
        finally:
            timer.cancel()

    async def nested(self, step: int, body: Callable[[], Awaitable[Any]]) -> Any:
        id = f"{self._run.id}-{self._run.retries}-{step}"

        async def execute() -> Any:
            await self._stop_unless_owned()
            return await self._engine.executor.execute(id, body)

        self._nested_in = step
        try:
            return await retry_on_outage(execute)
        finally:
            self._nested_in = None

    async def park(self, wait: Waiting) -> Run | None:
        if wait.step <= _SHORT_JOURNAL_STEPS:
            return None
        self._woken = asyncio.Future()
        self.parked.set_result(wait)
        return await self._woken

    def wake(self, run: Run) -> None:
        self.parked = asyncio.Future()
        self._woken.set_result(run)

    async def wait_for_database(self) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        await retry_on_outage(self._engine.heartbeat.beat)
        await self._stop_unless_owned()

    async def note_customers(self, *customers: str | None) -> None:
        if new := [customer for customer in set(customers) - self._noted if customer]:
            await retry_on_outage(lambda: self._engine.table.note_customers(self._run, new))
            self._noted.update(new)

    async def note_addressee(self, addressee: str) -> None:
        table = self._engine.table
        if addressee not in self._noted:
            await retry_on_outage(
                lambda: table.note_customers(self._run, [addressee], addressees=True)
            )

    async def customers(self) -> set[str]:
        return await retry_on_outage(lambda: self._engine.table.customers_of(self._run))
