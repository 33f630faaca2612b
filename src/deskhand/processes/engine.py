"""Executes runs in this process, each until it ends or waits."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from deskhand import limits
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


@dataclass(frozen=True)
class _Workflow:
    journal: DurableJournal
    task: asyncio.Task[Any]


class Engine:
    def __init__(self, table: RunTable, runtime_of: RuntimeOf, executor: durable.Executor) -> None:
        self.table = table
        self.executor = executor
        self.heartbeat = Heartbeat(table.database, table.project, executor.queue)
        self.executing: dict[str, asyncio.Task[None]] = {}
        self.processes: dict[str, str] = {}
        """It names the process of each run that is being executed."""
        self.changed = asyncio.Event()
        """It is set when a place is freed, or a run that waited here becomes due."""
        self.stopping = False
        self._parked: dict[str, _Workflow] = {}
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
                    await engine._unpark(list(engine._parked))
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
                await self._tidy_parked()

    async def _tidy_parked(self) -> None:
        """Forget the runs that were cancelled or taken over, and the oldest beyond the limit."""
        await self._unpark(list(self._parked)[: -limits.PARKED_RUNS])
        if before := dict(self._parked):
            gone = before.keys() - await self.table.still_parked(self.id, list(before))
            await self._unpark([id for id in gone if self._parked.get(id) is before[id]])

    async def _unpark(self, ids: list[str]) -> None:
        """Leave these runs to be replayed from their journals."""
        await stop(*[self._parked.pop(id).task for id in ids])
        await self.table.unpark(self.id, ids)

    async def take(self, ids: list[str]) -> None:
        """Execute those of these runs that are due and that nobody else has."""
        for run in await self.table.take(self.id, [id for id in ids if id not in self.executing]):
            self.execute(run)

    def execute(self, run: Run) -> None:
        """Execute a run that the table gives to this engine."""
        if run.id not in self.executing and not self.stopping:
            task = asyncio.create_task(self._execute(run), context=contextvars.Context())
            self.executing[run.id] = task
            self.processes[run.id] = run.process
            task.add_done_callback(lambda _: self._free_place(run.id))

    def _free_place(self, id: str) -> None:
        del self.executing[id], self.processes[id]
        self.changed.set()

    async def rescue_orphans(self) -> None:
        """Find the runs that are said to be running, and that nobody executes."""
        # The order matters, since a process is among the living before it takes its first run.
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

    def _start_workflow(self, run: Run) -> _Workflow:
        journal = DurableJournal(self, run)

        async def execute() -> Any:
            # After a lost answer from the database, the rewind may have been done already.
            # After a long silence, the run and its journal may be another worker's.
            now = await self.table.get(run.id)
            if (now.worker, now.retries) != (self.id, run.retries):
                raise asyncio.CancelledError
            body = partial(self._body, now, journal)
            return await self.executor.execute(run.id, body, now.rewind_to)

        return _Workflow(journal, asyncio.create_task(retry_on_outage(execute)))

    async def _advance(self, run: Run) -> tuple[_Workflow, dict[str, Any]]:
        """Go on until the run ends or waits, and return what is to change in its row."""
        workflow = self._parked.pop(run.id, None)
        try:
            if workflow and run.parked_by == self.id:
                await self._clear_rewind(run)
                workflow.journal.wake(run)
            else:
                await stop(*([workflow.task] if workflow else []))
                workflow = self._start_workflow(run)
            parked = workflow.journal.parked
            await asyncio.wait([workflow.task, parked], return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            await stop(*([workflow.task] if workflow else []))
            raise
        if workflow.task.done():
            return workflow, {**workflow.task.result(), "parked_by": None}
        return workflow, {**_changes_for(parked.result()), "parked_by": self.id}

    async def _clear_rewind(self, run: Run) -> None:
        if run.rewind_to:
            mine = ("id = ? AND worker = ?", run.id, self.id)
            await retry_on_outage(lambda: self.table.update({"rewind_to": None}, *mine))

    async def _execute(self, run: Run) -> None:
        workflow, changes = await self._advance(run)
        if changes["status"] != "waiting":
            changes["finished_at"] = time.time()
        changes |= {"worker": None, "answer": None}
        mine = ("id = ? AND worker = ?", run.id, self.id)
        try:
            settled = await retry_on_outage(lambda: self.table.update(changes, *mine))
        finally:
            if changes["parked_by"]:
                # It is a copy, so that `_tidy_parked` can tell this wait from the one before.
                self._parked[run.id] = replace(workflow)
        if (due_at := changes.get("due_at")) and (pause := due_at - time.time()) < 1:
            asyncio.get_running_loop().call_later(pause, self.changed.set)
        log.debug("Run %s of %s: %s", run.id, run.process, changes["status"])
        if settled and settled[0].erased and settled[0].finished_at:
            await retry_on_outage(lambda: retention.forget_values(self.table, settled[0]))

    async def _body(self, run: Run, journal: DurableJournal) -> dict[str, Any]:
        """Return what is to change in the run's row."""
        await self._clear_rewind(run)
        journal.next_step = 1
        try:
            runtime = await retry_on_outage(lambda: self._runtime_of(run.snapshot))
            return {"status": "succeeded", "output": await interpret(run, runtime, journal)}
        except Waiting as wait:
            return _changes_for(wait)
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


def _changes_for(wait: Waiting) -> dict[str, Any]:
    waiting = {"waiting": wait.waiting, "due_at": wait.due_at}
    return {"status": "waiting", **waiting, "rewind_to": wait.step}
