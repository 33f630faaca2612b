"""Executes runs in this process, each until it ends or waits."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from deskhand.background import stop
from deskhand.errors import DeskhandError, InternalError
from deskhand.processes import durable, retention
from deskhand.processes.frame import NodeFailed, Waiting
from deskhand.processes.heartbeat import BEAT_SECONDS, Heartbeat
from deskhand.processes.interpreter import interpret
from deskhand.processes.journal import DurableJournal
from deskhand.processes.run import Run
from deskhand.processes.run_table import RunTable
from deskhand.processes.runtime import RuntimeOf
from deskhand.retries import retry_on_outage

log = logging.getLogger(__name__)

# How long the steps under way may take to finish when the process is asked to stop.
_GRACE_SECONDS = 5


class Engine:
    def __init__(self, table: RunTable, runtime_of: RuntimeOf, executor: durable.Executor) -> None:
        self.table = table
        self.executor = executor
        self.heartbeat = Heartbeat(table.database, table.project, executor.queue)
        self.executing: dict[str, asyncio.Task[None]] = {}
        self.stopping = False
        self._runtime_of = runtime_of

    @classmethod
    @asynccontextmanager
    async def start(cls, table: RunTable, runtime_of: RuntimeOf) -> AsyncIterator["Engine"]:
        # DBOS would wait far longer for a locked database, and say less about it.
        async with table.database.transaction():
            pass
        async with durable.Executor.shared(table.database.url) as executor:
            engine = cls(table, runtime_of, executor)
            await engine.heartbeat.beat()
            beating = asyncio.create_task(engine._keep_beating())
            try:
                yield engine
            finally:
                engine.stopping = True
                await stop(*engine.executing.values(), grace_seconds=_GRACE_SECONDS)
                await stop(beating)
                with contextlib.suppress(DeskhandError):
                    for run in await table.release(engine.id):
                        log.warning("Run %s has not finished. A worker will go on with it.", run.id)
                    await engine.heartbeat.unregister(engine.id)

    @property
    def id(self) -> str:
        return self.heartbeat.id

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with contextlib.suppress(DeskhandError):
                await self.heartbeat.beat()

    async def take(self, ids: list[str]) -> None:
        """Execute those of these runs that are due and that nobody else has."""
        for run in await self.table.take(self.id, [id for id in ids if id not in self.executing]):
            self.execute(run)

    def execute(self, run: Run) -> None:
        """Execute a run that the table gives to this engine."""
        if run.id not in self.executing and not self.stopping:
            task = asyncio.create_task(self._execute(run), context=contextvars.Context())
            self.executing[run.id] = task
            task.add_done_callback(lambda _: self.executing.pop(run.id))

    async def rescue_orphans(self) -> None:
        """Find the runs that are said to be running, and that nobody executes."""
        # In this order, since a process is among the living before it takes its first run.
        workers_by_run = await self.table.workers_by_run()
        living, dead = await self.heartbeat.living_and_dead()
        # The database may have given a run to this process and failed before it could say so.
        for id in [id for id, worker in workers_by_run.items() if worker == self.id]:
            if id not in self.executing:
                for run in await self.table.where("id = ? AND worker = ?", id, self.id):
                    self.execute(run)
        for worker in set(workers_by_run.values()) - living:
            if orphans := await self.table.release(worker):
                log.info("Taking over %d unfinished run(s) of a process that died.", len(orphans))
        for worker, queue in dead.items():
            await self.heartbeat.unregister(worker)
            if queue != self.executor.queue:
                await self.executor.remove_queue(queue)

    async def _execute(self, run: Run) -> None:
        journal = DurableJournal(self, run)

        async def execute() -> Any:
            # After a lost answer from the database, the rewind may have been done already.
            # After a long silence, the run and its journal may be another worker's.
            now = await self.table.get(run.id)
            if (now.worker, now.retries) != (self.id, run.retries):
                raise asyncio.CancelledError
            body = partial(self._body, now, journal)
            return await self.executor.execute(run.id, body, now.rewind_to)

        changes = await retry_on_outage(execute)
        if changes["status"] != "waiting":
            changes["finished_at"] = time.time()
        changes |= {"worker": None, "answer": None}
        mine = ("id = ? AND worker = ?", run.id, self.id)
        settled = await retry_on_outage(lambda: self.table.update(changes, *mine))
        log.debug("Run %s of %s: %s", run.id, run.process, changes["status"])
        if settled and settled[0].erased and settled[0].finished_at:
            await retry_on_outage(lambda: retention.forget_values(self.table, settled[0]))

    async def _body(self, run: Run, journal: DurableJournal) -> dict[str, Any]:
        """Return what is to change in the run's row."""
        if run.rewind_to:
            mine = ("id = ? AND worker = ?", run.id, self.id)
            await retry_on_outage(lambda: self.table.update({"rewind_to": None}, *mine))
        journal.next_step = 1
        try:
            runtime = await retry_on_outage(lambda: self._runtime_of(run.snapshot))
            return {"status": "succeeded", "output": await interpret(run, runtime, journal)}
        except Waiting as wait:
            waiting = {"waiting": wait.waiting, "due_at": wait.due_at}
            return {"status": "waiting", **waiting, "rewind_to": wait.step}
        except NodeFailed as failure:
            return {"status": "failed", "error": failure.error, "rewind_to": failure.step}
        except Exception as error:
            log.exception("Run %s failed", run.id)
            fault = error if isinstance(error, DeskhandError) else InternalError("See the log.")
            return {
                "status": "failed",
                "error": run.error_of(fault),
                "rewind_to": journal.next_step,
            }
