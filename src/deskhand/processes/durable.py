"""DBOS, which keeps each step's result so that a run can go on from where it was.

One registered workflow runs whatever body it is handed. A body that has to wait returns, and is
later rewound to the waiting step, so a waiting run holds no thread, task or process. A retry is
the same rewind.
"""

import asyncio
import contextlib
import contextvars
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import sqlalchemy.exc
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, SetWorkflowID, StepInfo
from dbos import error as dbos_errors

from deskhand.background import stop, wait_at_most
from deskhand.db import Database, wal_reset
from deskhand.errors import InvalidArguments, StorageUnavailable
from deskhand.retries import Interrupted

_APPLICATION = "deskhand"
# By default this is a hash of the code, and any edit would strand the runs in flight. It stands for
# the order and names of a run's steps, which must therefore stay as they are.
_VERSION = "deskhand-1"
_ENDED = ("SUCCESS", "ERROR")
# How long DBOS may take to start a body, to store what it returned, or to end a launch at a stop.
_STALLED_SECONDS = 10


@dataclass
class _Job:
    body: Callable[[], Awaitable[Any]]
    started: asyncio.Event = field(default_factory=asyncio.Event)
    over: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[Any] | None = None
    fault: Exception | None = None
    """It says why a step could not be stored."""


_jobs: dict[str, _Job] = {}
_current_job: contextvars.ContextVar[_Job] = contextvars.ContextVar("job")


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Erasing a customer deletes journals under the steps that are still writing to them, and a
    fault of the database is raised as well, and reported in plain words."""
    cause = record.exc_info and record.exc_info[1]
    return not isinstance(
        cause, dbos_errors.DBOSNonExistentWorkflowError | sqlalchemy.exc.OperationalError
    )


logging.getLogger("dbos").addFilter(_is_worth_logging)


@DBOS.workflow(name="deskhand.run")
async def _workflow(id: str) -> Any:
    if (job := _jobs.get(id)) is None or job.task:
        # Its caller has gone. Ending this way leaves it pending, for the next one to resume.
        raise asyncio.CancelledError
    job.task = asyncio.current_task()
    job.started.set()
    _current_job.set(job)
    try:
        return await job.body()
    finally:
        job.over.set()


async def step(name: str, action: Callable[[int], Awaitable[Any]]) -> Any:
    """Do this once, and keep its JSON result. The action is given the step's number."""

    async def numbered() -> Any:
        return await action(DBOS.step_id or 0)

    try:
        return await DBOS.run_step_async({"name": name}, numbered)
    except sqlalchemy.exc.SQLAlchemyError as error:
        await _break_off(_journal_failed(error))
    except dbos_errors.DBOSWorkflowConflictIDError:
        await _break_off(Interrupted())


async def _break_off(fault: Exception) -> None:
    """Cancel the workflow, so that it can be resumed. An error would become its result."""
    job = _current_job.get()
    assert job.task
    job.fault = fault
    job.task.cancel()
    await asyncio.Event().wait()


def _journal_failed(error: BaseException) -> StorageUnavailable:
    cause = getattr(error, "orig", error)
    return StorageUnavailable(f"The journal of runs failed: {cause}. Try again.")


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (dbos_errors.DBOSException, sqlalchemy.exc.SQLAlchemyError) as error:
        raise _journal_failed(error) from error


class Executor:
    """DBOS allows one in a process, so projects that are open together share it."""

    _shared: ClassVar["Executor | None"] = None

    def __init__(self, url: str) -> None:
        self._url = url
        self._loop = asyncio.get_running_loop()
        self._users = 0
        # A queue that no other process listens to is how a workflow is resumed here and only here.
        self.queue = f"deskhand-{uuid.uuid4().hex}"
        # DBOS starts and stops in a thread, which goes on when its caller is cancelled. So each is
        # a task of its own, and the next waits for it.
        self._launching = asyncio.create_task(self._launch())
        self._destroying: asyncio.Task[None] | None = None

    @classmethod
    @asynccontextmanager
    async def shared(cls, url: str) -> AsyncIterator["Executor"]:
        loop = asyncio.get_running_loop()
        while (old := cls._shared) and old._destroying and old._loop is loop:
            await asyncio.wait([old._destroying])
        executor = cls._shared = cls._shared or cls(url)
        if (executor._url, executor._loop) != (url, loop):
            raise InvalidArguments(
                "One Python process can execute runs for one database, on one event loop, at a "
                "time. Close the other project first, or use another process."
            )
        executor._users += 1
        try:
            await asyncio.shield(executor._launching)
            yield executor
        finally:
            executor._users -= 1
            if not executor._users:
                executor._destroying = asyncio.create_task(executor._destroy())
                executor._destroying.add_done_callback(cls._forget)
                await asyncio.shield(executor._destroying)

    @classmethod
    def _forget(cls, _: asyncio.Task[None]) -> None:
        cls._shared = None

    async def _launch(self) -> None:
        with _translated():
            instance = DBOS(
                config={
                    "name": _APPLICATION,
                    "system_database_url": self._url,
                    "application_version": _VERSION,
                    "executor_id": self.queue,
                    "serializer": DBOSPortableJSONSerializer(),
                    "use_listen_notify": False,
                    # Nothing here is notified, but stopping waits out the listener's sleep.
                    "notification_listener_polling_interval_sec": 0.05,
                    "sys_db_pool_size": 8,
                    "max_executor_threads": 32,
                    "log_level": "ERROR",
                    "db_engine_kwargs": (
                        {"connect_args": {"factory": wal_reset.Connection}}
                        if self._url.startswith("sqlite")
                        else {}
                    ),
                }
            )
            DBOS.listen_queues([self.queue])
            # Launching writes to the database, so on the loop it could wait for a lock that the
            # loop holds. Launched elsewhere, DBOS must be told which loop workflows belong on.
            await asyncio.to_thread(DBOS.launch)
            instance._background_event_loop.set_main_loop()
            await DBOS.register_queue_async(self.queue)

    async def _destroy(self) -> None:
        await stop(self._launching, grace_seconds=_STALLED_SECONDS)
        if not (self._launching.cancelled() or self._launching.exception()):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.remove_queue(self.queue), 2)
        # DBOS made its own pool the loop's default, and is about to shut that down.
        self._loop.set_default_executor(ThreadPoolExecutor())
        await asyncio.to_thread(DBOS.destroy)

    async def remove_queue(self, queue: str) -> None:
        with contextlib.suppress(StorageUnavailable), _translated():
            await DBOS.delete_queue_async(queue)

    async def execute(
        self, id: str, body: Callable[[], Awaitable[Any]], rewind_to: int | None = None
    ) -> Any:
        """Start a workflow here, or go on with it, and give what its body returns.

        If the body or the caller is cancelled, so is the other, and the workflow can be resumed.
        Call it with `retry_on_outage`.
        """
        job = _jobs[id] = _Job(body)
        try:
            # In a context of its own, since the caller may be a step of another workflow.
            waiting = self._result(id, job, rewind_to)
            return await asyncio.create_task(waiting, context=contextvars.Context())
        finally:
            del _jobs[id]
            if job.task and not job.over.is_set():
                job.task.cancel()
                await job.over.wait()

    async def _result(self, id: str, job: _Job, rewind_to: int | None) -> Any:
        with _translated():
            known = await DBOS.get_workflow_status_async(id)
            if known is None:
                with SetWorkflowID(id):
                    await DBOS.start_workflow_async(_workflow, id)
            elif known.status in _ENDED and rewind_to is None:
                return await DBOS.get_result_async(id)
            else:
                if known.status in _ENDED:
                    await DBOS.rewind_workflow_async(
                        id, start_step=rewind_to, queue_name=self.queue
                    )
                else:
                    await DBOS.resume_workflow_async(id, queue_name=self.queue)
                DBOS.wake_queue(self.queue)
            return await self._outcome(job)

    async def _outcome(self, job: _Job) -> Any:
        """A process that was taken for dead may come back, and resume the same workflow once more.

        DBOS then waits for ever for that one's result, so the caller must be told to try again.
        """
        if not await wait_at_most(job.started, _STALLED_SECONDS):
            # If it is this process that was taken for dead, its queue is gone.
            await DBOS.register_queue_async(self.queue)
            raise Interrupted
        await job.over.wait()
        if job.fault:
            raise job.fault
        assert job.task
        # DBOS stores the result in the same task, after the body has returned.
        await asyncio.wait([job.task], timeout=_STALLED_SECONDS)
        if not job.task.done():
            job.task.cancel()
            raise Interrupted
        try:
            return job.task.result()
        except dbos_errors.DBOSNonExistentWorkflowError:
            # Erased, so its run was cancelled. Trying again would start a new journal.
            raise asyncio.CancelledError from None


@asynccontextmanager
async def _client(url: str) -> AsyncIterator[DBOSClient]:
    """Make a client that reads and deletes journals, which needs no executor."""
    with _translated():
        client = DBOSClient(
            system_database_url=url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )
        try:
            yield client
        finally:
            client.destroy()


async def steps_of(url: str, id: str) -> list[StepInfo]:
    async with _client(url) as client:
        return await client.list_workflow_steps_async(id)


async def delete_journals(database: Database, ids: list[str]) -> None:
    """Delete the runs' journals and their agent nodes', whose ids begin with their run's."""
    if not await has_journals(database):
        return
    # DBOS's own search by prefix reads every workflow. This range holds in any collation.
    sql = f"SELECT workflow_uuid FROM {_workflows(database)} WHERE workflow_uuid BETWEEN ? AND ?"
    if found := [row[0] for id in ids for row in await database.fetch(sql, id, f"{id}z")]:
        async with _client(database.url) as client:
            await client.delete_workflows_async(found)


async def has_journals(database: Database) -> bool:
    """DBOS makes its tables when it is first launched."""
    return await database.has_table(_workflows(database))


def _workflows(database: Database) -> str:
    return "dbos.workflow_status" if database.dialect == "postgresql" else "workflow_status"
