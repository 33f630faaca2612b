"""Starting, watching and steering a project's runs."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from deskhand import call_details, limits
from deskhand.background import repeat, stop
from deskhand.db import Batcher
from deskhand.errors import (
    CustomerErased,
    DepthExceeded,
    InvalidArguments,
    NotFound,
    Recorded,
    RunCancelled,
    WrongRunStatus,
    suggestion,
)
from deskhand.ids import optional_id, stable_id
from deskhand.processes import run_events
from deskhand.processes.frame import storable
from deskhand.processes.progress import Progress
from deskhand.processes.run import STATUSES, Run, check_input
from deskhand.processes.run_events import RunEvent
from deskhand.processes.run_table import UNFINISHED, RunTable
from deskhand.processes.runtime import Runtime, RuntimeOf
from deskhand.tools.factory import Caller

if TYPE_CHECKING:
    from deskhand.processes.engine import Engine
    from deskhand.processes.heartbeat import Heartbeat
    from deskhand.processes.queues import Queues

_LOOK_SECONDS = 0.2

_ASKING = """status = 'waiting' AND waiting LIKE '%"question":%'"""


class Runs:
    def __init__(
        self,
        table: RunTable,
        runtime_of: RuntimeOf,
        current: Callable[[], Awaitable[Runtime]],
    ) -> None:
        self._table = table
        self._runtime_of = runtime_of
        self._current = current
        self._started: Engine | None = None
        self._queues: Queues
        self._starting = asyncio.Lock()
        self._stack = AsyncExitStack()
        self.before_starting: Callable[[], Awaitable[None]] | None = None
        self._keeps_executor = False
        self._enqueuing: Batcher[Run, bool] = Batcher(self._add_all)

    async def close(self) -> None:
        await self._enqueuing.idle()
        await self._stack.aclose()

    async def _engine(self) -> "Engine":
        """Return the engine. It starts on first use, since DBOS is slow to import and launch."""
        async with self._starting:
            if self._started is None:
                from deskhand.processes.engine import Engine
                from deskhand.processes.queues import Queues

                if self.before_starting:
                    await self.before_starting()
                starting = Engine.start(self._table, self._runtime_of)
                self._started = await self._stack.enter_async_context(starting)
                self._queues = Queues(self._started, self._runtime_of, self._current)
                taking = asyncio.create_task(repeat(self._queues.take_awaited))
                self._stack.push_async_callback(stop, taking)
        return self._started

    async def keep_executor(self) -> None:
        """Keep DBOS running until this closes, so that it is not launched for each sandbox."""
        from deskhand.processes.durable import Executor

        async with self._starting:
            if not self._keeps_executor:
                await self._stack.enter_async_context(Executor.shared(self._table.database.url))
                self._keeps_executor = True

    async def start(
        self,
        process: str,
        input: Any = None,
        *,
        customer: str | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Store a run and begin to execute it. A repeated key gives the first run."""
        runtime = await self._current()
        return await self._begin(
            await self._asked(runtime, process, input, customer, idempotency_key)
        )

    async def enqueue(
        self,
        process: str,
        input: Any = None,
        *,
        customer: str | None = None,
        idempotency_key: str | None = None,
        trigger: str = "manual",
        headers: dict[str, str] | None = None,
    ) -> str:
        """Store a run for whichever worker has room, and return its id."""
        runtime = await self._current()
        run = await self._asked(runtime, process, input, customer, idempotency_key, trigger)
        await self._enqueuing.submit(replace(run, headers=headers))
        return run.id

    async def _add_all(self, runs: list[Run]) -> list[bool | CustomerErased]:
        added: dict[str, bool | CustomerErased] = {}
        async with self._table.database.transaction() as transaction:
            # They go in one order, or two replicas adding the same runs could deadlock.
            for run in sorted(runs, key=attrgetter("id")):
                try:
                    added[run.id] = await self._table.add(transaction, run)
                except CustomerErased as refusal:
                    added[run.id] = refusal
        return [added[run.id] for run in runs]

    async def _asked(
        self,
        runtime: Runtime,
        process: str,
        input: Any,
        customer: str | None,
        idempotency_key: str | None,
        trigger: str = "manual",
    ) -> Run:
        run = await _new_run(runtime, process, {} if input is None else input, trigger)
        run = replace(run, customer=optional_id("customer", customer))
        if key := optional_id("idempotency key", idempotency_key):
            run = replace(run, id=stable_id(self._table.project, process, trigger, key))
        return run

    async def heartbeat(self) -> "Heartbeat":
        """Return this process's heartbeat, which also tells which others are alive."""
        return (await self._engine()).heartbeat

    async def _begin(self, run: Run, began: float | None = None) -> Run:
        engine = await self._engine()
        if not await self._queues.concurrency(run.process):
            # It is taken from the start, so that no other process comes between.
            run = replace(run, status="running", worker=engine.id)

        async def add_and_execute() -> None:
            async with self._table.database.transaction() as transaction:
                added = await self._table.add(transaction, run, began)
            if added and run.worker:
                engine.execute(run)
            elif added:
                await self._queues.take_in_turn(replace(run, due_at=run.created_at))

        await asyncio.shield(add_and_execute())
        return await self.get(run.id)

    async def as_tool(
        self,
        runtime: Runtime,
        process: str,
        caller: Caller,
        input: dict[str, Any],
        call_id: str | None,
    ) -> Any:
        if caller.depth >= limits.CHAIN_DEPTH:
            raise DepthExceeded.at_limit(limits.CHAIN_DEPTH)
        deadline = time.monotonic() + limits.TOOL_SECONDS
        run = await _new_run(runtime, process, input, "agent")
        run = replace(run, customer=caller.customer, from_model=True, depth=caller.depth + 1)
        run = replace(run, conversation=caller.author.conversation)
        if call_id:
            run = replace(run, id=stable_id(self._table.project, caller.author.run, call_id))
        begun = await self._begin(run, caller.began)
        if begun.status == "queued" and await self._is_run_of(process, caller.author.run):
            # The caller holds a place that this run may need, so waiting could be in vain.
            deadline = time.monotonic()
        call_details.note_run(run.id)
        run = await self.settle(run.id, seconds=deadline - time.monotonic())
        if caller.note_customers:
            await caller.note_customers(*await self._table.customers_of(run))
        return result_of(run)

    async def _is_run_of(self, process: str, id: str | None) -> bool:
        return bool(id and await self._table.where("id = ? AND process = ?", id, process))

    async def settle(self, id: str, *, seconds: float | None = None) -> Run:
        """Wait until a run ends or waits, executing it here if nobody else does."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (run := await self.get(id)).settled or _is_due(run):
                    engine = await asyncio.shield(self._engine())
                    await asyncio.shield(self._queues.take_in_turn(run))
                    if task := engine.executing.get(id):
                        await asyncio.wait([task])
                    else:
                        await asyncio.sleep(_LOOK_SECONDS)
                        await engine.rescue_orphans()
                return run
        return await self.get(id)

    async def work(self, on_ready: Callable[[], None] = lambda: None) -> None:
        """Execute runs, schedules and record triggers until cancelled."""
        from deskhand.processes.worker import Worker

        worker = Worker(await self._engine(), self._queues, self._runtime_of, self._current)
        on_ready()
        await worker.work()

    async def get(self, id: str) -> Run:
        return await self._table.get(id)

    async def latest(
        self,
        *,
        process: str | None = None,
        status: str | None = None,
        limit: int = 50,
        before: str | None = None,
    ) -> list[Run]:
        """Return runs, newest first. For the next page, pass the last one's id as `before`."""
        if status not in (None, *STATUSES):
            raise InvalidArguments(f"{status!r} is no status. {suggestion(str(status), STATUSES)}")
        if not 1 <= limit <= limits.PAGE_RECORDS:
            raise InvalidArguments(f"'limit' is 1 to {limits.PAGE_RECORDS}, not {limit}.")
        wanted = {"process = ?": optional_id("process", process or None), "status = ?": status}
        conditions: dict[str, list[Any]] = {sql: [given] for sql, given in wanted.items() if given}
        if before:
            conditions["(created_at, id) < (?, ?)"] = [(await self.get(before)).created_at, before]
        return await self._table.where(
            f"{' AND '.join(conditions) or 'true'} ORDER BY created_at DESC, id DESC LIMIT ?",
            *(parameter for given in conditions.values() for parameter in given),
            limit,
        )

    async def approvals(self, limit: int = 50) -> list[Run]:
        """Return the runs that wait for a person's yes or no, oldest first."""
        return await self._table.where(f"{_ASKING} ORDER BY created_at LIMIT ?", limit)

    async def count_approvals(self) -> int:
        sql = f"SELECT count(*) FROM runs WHERE project = ? AND {_ASKING}"
        return int((await self._table.database.scan(sql, self._table.project))[0][0])

    async def unfinished(self) -> dict[str, int]:
        """Count the runs that are queued, running and waiting."""
        found = await self._table.database.scan(
            f"SELECT status, count(*) FROM runs WHERE project = ? AND {UNFINISHED} GROUP BY status",
            self._table.project,
        )
        return dict.fromkeys(("queued", "running", "waiting"), 0) | {
            row[0]: row[1] for row in found
        }

    async def nodes(self, id: str) -> list[dict[str, Any]]:
        """Return what each node that has run was given, what it gave, and when."""
        return (await Progress.load(self._table.database, await self.get(id))).nodes()

    async def describe(self, id: str) -> dict[str, Any]:
        """Return a run with its nodes, what people did to it, and what a retry would not see."""
        run, table = await self.get(id), self._table
        progress = await Progress.load(table.database, run)
        running = changed = None
        if run.status == "running":
            running = progress.running((await self._runtime_of(run.snapshot)).definition)
        elif run.can_retry:
            changed = await self._changed_since(run, progress)
        return run.to_json() | {
            "nodes": progress.nodes(),
            "running": running,
            "events": await run_events.of_run(table.database, table.project, id),
            "changed": changed,
        }

    async def _changed_since(self, run: Run, progress: Progress) -> dict[str, Any]:
        records = await progress.changed_records((await self._runtime_of(run.snapshot)).records)
        try:
            files = await (await self._current()).snapshot() != run.snapshot
        except NotFound:
            # Nothing is published, so there is nothing to compare its files with.
            files = None
        return {"files": files, "records": records}

    async def answer(self, id: str, approved: bool, *, by: str | None = None) -> Run:
        """Say yes or no to the approval that a run waits for."""
        run = await self.get(id)
        if not (run.waiting and "question" in run.waiting):
            raise WrongRunStatus(f"Run {id} is {run.status}, and asks for no approval.")
        answer = {"step": run.waiting["step"], "approved": approved, "by": by}
        queued = {"status": "queued", "answer": answer, "due_at": time.time(), "waiting": None}
        unanswered = (
            "id = ? AND status = 'waiting' AND rewind_to = ? AND coalesce(due_at > ?, true)"
        )
        asked = {name: run.waiting[name] for name in ("node", "question")}
        event = RunEvent("approved" if approved else "rejected", by, asked)
        given = (id, run.rewind_to, time.time())
        if not await self._table.update(queued, unanswered, *given, event=event):
            raise WrongRunStatus(f"Run {id} has had its answer, or its approval has timed out.")
        return await self.get(id)

    async def cancel(self, id: str, *, by: str | None = None) -> Run:
        """Start no further node. One that is under way finishes, and nothing is undone."""
        run = await self.get(id)
        if not await self._table.cancel(id, time.time(), by):
            raise WrongRunStatus(f"Run {id} has ended already.")
        if run.erased:
            await self._forget(run)
        return await self.get(id)

    async def retry(self, id: str, *, by: str | None = None) -> Run:
        """Queue a failed run to go on from the node that failed, on the files that it began with.

        Earlier nodes keep their results, so they do not see a record that has changed since.
        """
        run = await self.get(id)
        if not run.can_retry:
            state = "has nothing to go on from" if run.status == "failed" else f"is {run.status}"
            raise WrongRunStatus(f"Run {id} {state}, so it cannot be retried. Start a new one.")
        attempt = (await Progress.load(self._table.database, run)).nodes(run.rewind_to or 0)
        event = RunEvent("retried", by, {"error": run.error, "nodes": attempt})
        queued = {"status": "queued", "due_at": time.time(), "retries": run.retries + 1}
        queued |= dict.fromkeys(("error", "finished_at", "running"))
        unchanged = "id = ? AND status = 'failed' AND retries = ? AND NOT erased"
        if not await self._table.update(queued, unchanged, id, run.retries, event=event):
            raise WrongRunStatus(f"Run {id} has been retried already.")
        return await self.get(id)

    async def rerun(
        self, id: str, *, by: str | None = None, idempotency_key: str | None = None
    ) -> Run:
        """Queue a new run with an ended one's input, on the files and records as they are now."""
        old = await self.get(id)
        if not old.can_rerun:
            if old.erased:
                raise WrongRunStatus(f"The input of run {id} was erased, so it cannot run again.")
            raise WrongRunStatus(f"Run {id} has not ended. Cancel it before you run it again.")
        run = await _new_run(await self._current(), old.process, old.input, old.trigger)
        # It acts for the same customer, and a model's input is trusted no more than it was.
        same = ("customer", "conversation", "from_model", "depth", "headers")
        run = replace(run, **{name: getattr(old, name) for name in same})
        if old.conversation and (await Progress.load(self._table.database, old)).has_identified():
            # The old run's proof is not the new one's, which must pass its own `identify`.
            run = replace(run, customer=await self._table.unproved_customer(old.conversation))
        if key := optional_id("idempotency key", idempotency_key):
            run = replace(run, id=stable_id(self._table.project, id, "rerun", key))
        await self._table.add_rerun(run, old, by)
        return await self.get(run.id)

    async def _forget(self, run: Run) -> None:
        from deskhand.processes.retention import forget_values

        await forget_values(self._table, run)


def _is_due(run: Run) -> bool:
    return run.due_at is not None and run.due_at <= time.time()


async def _new_run(runtime: Runtime, process: str, input: Any, trigger: str) -> Run:
    given = check_input(runtime.definition.process(process), storable("input", input))
    return Run(process, await runtime.snapshot(), trigger, given)


def result_of(run: Run) -> Any:
    """Return the run's output or how far it has come, or raise its error."""
    if run.error:
        raise Recorded(run.error)
    if run.status == "cancelled":
        raise RunCancelled(f"Run {run.id} was cancelled before it finished.")
    return run.output if run.status == "succeeded" else run.progress()
