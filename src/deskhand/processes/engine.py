"""Carries runs in this process, each until it ends or waits."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from deskhand.errors import DeskhandError, InternalError
from deskhand.processes import durable
from deskhand.processes.frame import NodeFailed, Waiting
from deskhand.processes.heartbeat import BEAT_SECONDS, Heartbeat
from deskhand.processes.host import Host
from deskhand.processes.interpreter import interpret
from deskhand.processes.patience import patiently
from deskhand.processes.run import Run
from deskhand.processes.run_table import RunTable

log = logging.getLogger(__name__)

# How long the steps under way may take to finish when the process is asked to stop.
_GRACE_SECONDS = 5

HostOf = Callable[[str], Awaitable[Host]]


class Engine:
    def __init__(self, table: RunTable, host_of: HostOf, executor: durable.Executor) -> None:
        self.table = table
        self.executor = executor
        self.heartbeat = Heartbeat(table.database, table.project, executor.queue)
        self.carrying: dict[str, asyncio.Task[None]] = {}
        self.stopping = False
        self._host_of = host_of

    @classmethod
    @asynccontextmanager
    async def start(cls, table: RunTable, host_of: HostOf) -> AsyncIterator["Engine"]:
        async with durable.Executor.shared(table.database.url) as executor:
            engine = cls(table, host_of, executor)
            await engine.heartbeat.beat()
            beating = asyncio.create_task(engine._keep_beating())
            try:
                yield engine
            finally:
                await engine._let_go()
                beating.cancel()
                await asyncio.wait([beating])
                with contextlib.suppress(DeskhandError):
                    for run in await table.release(engine.id):
                        log.warning("Run %s has not finished. A worker will go on with it.", run.id)
                    await engine.heartbeat.strike_off(engine.id)

    @property
    def id(self) -> str:
        return self.heartbeat.id

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with contextlib.suppress(DeskhandError):
                await self.heartbeat.beat()

    async def _let_go(self) -> None:
        self.stopping = True
        if tasks := list(self.carrying.values()):
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def take(self, ids: list[str]) -> None:
        """Carry those of these runs that are due and that nobody else has."""
        for run in await self.table.take(self.id, [id for id in ids if id not in self.carrying]):
            self.carry(run)

    def carry(self, run: Run) -> None:
        """The run must be this engine's in the table."""
        task = asyncio.create_task(self._carry(run), context=contextvars.Context())
        self.carrying[run.id] = task
        task.add_done_callback(lambda _: self.carrying.pop(run.id))

    async def requeue_orphans(self) -> None:
        """Put the runs of dead processes back in the queue."""
        # In this order, since a process is among the living before it takes its first run.
        carriers = await self.table.carriers()
        living, dead = await self.heartbeat.census()
        for worker in carriers - living:
            if orphans := await self.table.release(worker):
                log.info("Taking over %d unfinished run(s) of a process that died.", len(orphans))
        for worker, queue in dead.items():
            await self.heartbeat.strike_off(worker)
            if queue != self.executor.queue:
                await self.executor.remove_queue(queue)

    async def _carry(self, run: Run) -> None:
        async def execute() -> Any:
            # After a lost answer from the database, the rewind may have been done already.
            # After a long silence, the run and its journal may be another worker's.
            now = await self.table.get(run.id)
            if now.worker != self.id:
                raise asyncio.CancelledError
            return await self.executor.execute(run.id, lambda: self._body(run), now.rewind_to)

        changes = await patiently(execute)
        if changes["status"] != "waiting":
            changes["finished_at"] = time.time()
        changes |= {"worker": None, "answer": None}
        mine = ("id = ? AND worker = ?", run.id, self.id)
        settled = await patiently(lambda: self.table.update(changes, *mine))
        log.debug("Run %s of %s: %s", run.id, run.process, changes["status"])
        if settled and settled[0].erased and settled[0].finished_at:
            await patiently(lambda: forget_values(self.table, settled))

    async def _body(self, run: Run) -> dict[str, Any]:
        """What is to change in the run's row."""
        if run.rewind_to:
            mine = ("id = ? AND worker = ?", run.id, self.id)
            await patiently(lambda: self.table.update({"rewind_to": None}, *mine))
        journal = _Journal(self, run)
        try:
            host = await patiently(lambda: self._host_of(run.snapshot))
            return {"status": "succeeded", "output": await interpret(run, host, journal)}
        except Waiting as wait:
            waiting = {"waiting": wait.waiting, "due_at": wait.due_at}
            return {"status": "waiting", **waiting, "rewind_to": wait.step}
        except NodeFailed as failure:
            return {"status": "failed", "error": failure.error, "rewind_to": failure.step}
        except Exception as error:
            log.exception("Run %s failed", run.id)
            fault = error if isinstance(error, DeskhandError) else InternalError("See the log.")
            failed = {**fault.to_json()["error"], "node": None, "process": run.process}
            return {"status": "failed", "error": failed, "rewind_to": journal.next_step}


async def forget_values(table: RunTable, runs: list[Run]) -> None:
    await durable.delete_journals(table.database, [run.id for run in runs])
    for run in runs:
        await table.blank(run)


class _Journal:
    def __init__(self, engine: Engine, run: Run) -> None:
        self._engine = engine
        self._run = run
        self._noted = {None, run.customer}
        self._nesting = False
        self.next_step = 1

    async def _end_unless_carried(self) -> None:
        engine, id = self._engine, self._run.id
        if engine.stopping or not await patiently(
            lambda: engine.table.is_carried_by(id, engine.id)
        ):
            # Cancelled, taken over or shutting down. This ends the wait below, and all above it.
            engine.carrying[id].cancel()
            await asyncio.Event().wait()

    async def step(self, name: str, action: Callable[[int], Awaitable[Any]]) -> Any:
        await self._end_unless_carried()
        result = await durable.step(name, action)
        self.next_step += not self._nesting
        return result

    async def nested(self, step: int, body: Callable[[], Awaitable[Any]]) -> Any:
        id = f"{self._run.id}-{self._run.retries}-{step}"

        async def execute() -> Any:
            await self._end_unless_carried()
            return await self._engine.executor.execute(id, body)

        self._nesting = True
        try:
            return await patiently(execute)
        finally:
            self._nesting = False

    async def note_customers(self, *customers: str | None) -> None:
        if new := [customer for customer in set(customers) - self._noted if customer]:
            await patiently(lambda: self._engine.table.note_customers(self._run.id, new))
            self._noted.update(new)
