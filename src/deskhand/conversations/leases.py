"""Keeps this process's leases alive, and hands out the jobs that nobody holds.

A lease is what orders a conversation: one turn at a time, and one delivery at a time.
"""

import asyncio
import contextlib
import contextvars
import logging
import os
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from deskhand.background import repeat, stop, wait_at_most
from deskhand.conversations.conversation import LEASE_SECONDS, Job
from deskhand.conversations.log import Log, NoConversation
from deskhand.db import Bulk
from deskhand.errors import DeskhandError
from deskhand.liveness import has_exited, this_machine

log = logging.getLogger(__name__)

# A job gets this long to finish when the process is asked to stop.
GRACE_SECONDS = 5
_POLL_SECONDS = 0.2
_CHECK_SECONDS = 1
_PAUSE_AFTER_BUG_SECONDS = 60


class LeaseLost(Exception):
    """The conversation was erased or taken by a person, or another process has its job."""


@dataclass(eq=False)
class Hold:
    conversation: str
    holder: str = field(
        default_factory=lambda: f"{this_machine()}|{os.getpid()}|{uuid.uuid4().hex}"
    )
    still_wanted: Callable[[], Awaitable[bool]] | None = None
    """If it is given, it is asked whether the work should go on without its lease."""
    takeovers: int | None = None
    """If it is given, the work stops when a person takes the conversation."""


class Leases:
    def __init__(self, log: Log, job: Job) -> None:
        self._log = log
        self._job: Job = job
        self._held: dict[Hold, asyncio.Timeout] = {}
        self._keeper: asyncio.Task[None] | None = None
        self._renewed_at = 0.0
        self._renew = Bulk(
            f"UPDATE conversations SET {job}_due = given.due FROM {{rows}}"
            f" WHERE project = given.p AND id = given.i AND {job}_holder = given.h",
            p="bigint",
            i="text",
            h="text",
            due="float8",
        )

    @asynccontextmanager
    async def keep(self, hold: Hold) -> AsyncIterator[None]:
        """Renew a lease that was taken. If it is lost, stop the body with `LeaseLost`."""
        if self._keeper is None:
            keeping = repeat(self.check, _CHECK_SECONDS)
            self._keeper = asyncio.create_task(keeping, context=contextvars.Context())
        try:
            async with asyncio.timeout(None) as scope:
                self._held[hold] = scope
                try:
                    yield
                finally:
                    del self._held[hold]
        except TimeoutError:
            if scope.expired():
                raise LeaseLost from None
            raise

    async def check(self) -> None:
        """Stop the work whose lease is lost, and renew the other leases when it is time."""
        if not (holds := sorted(self._held, key=lambda hold: hold.conversation)):
            return
        holders = await self._holders()
        for hold in holds:
            if hold.holder in holders:
                if hold.takeovers in (None, holders[hold.holder][1]):
                    continue
            elif hold.still_wanted and await hold.still_wanted():
                continue
            if (scope := self._held.get(hold)) and not scope.expired():
                scope.reschedule(0)
        if (now := time.time()) > self._renewed_at + LEASE_SECONDS / 3:
            project, due = self._log.project, now + LEASE_SECONDS
            async with self._log.database.transaction() as transaction:
                rows = [(project, hold.conversation, hold.holder, due) for hold in holds]
                await transaction.execute_bulk(self._renew, rows)
            self._renewed_at = now

    async def _holders(self) -> dict[str, tuple[str, int]]:
        """Return each holder on every replica, with its conversation and that one's takeovers."""
        found = await self._log.database.fetch(
            f"SELECT {self._job}_holder, id, takeovers FROM conversations WHERE project = ?"
            f" AND {self._job}_due > 0 AND {self._job}_holder IS NOT NULL",
            self._log.project,
        )
        return {row[0]: (row[1], row[2]) for row in found}

    async def abandon(self, hold: Hold) -> None:
        """Leave unfinished work to whoever comes next."""
        # If the database is away, the lease runs out by itself.
        with contextlib.suppress(DeskhandError):
            await self._log.database.execute(
                f"UPDATE conversations SET {self._job}_holder = NULL, {self._job}_due = ?"
                f" WHERE project = ? AND id = ? AND {self._job}_holder = ?",
                *(time.time(), self._log.project, hold.conversation, hold.holder),
            )

    async def work(self, do: Callable[[Hold], Awaitable[None]], most: int) -> None:
        """Call `do` for each conversation whose job is due, until cancelled."""
        tasks: dict[str, asyncio.Task[None]] = {}
        wakeup = self._log.wakeup[self._job]

        def finished(task: asyncio.Task[None]) -> None:
            del tasks[task.get_name()]
            wakeup.set()

        async def start_due() -> None:
            wakeup.clear()
            busy = {*tasks, *(hold.conversation for hold in self._held)}
            due = await self._log.database.fetch(
                f"SELECT id FROM conversations WHERE project = ? AND {self._job}_due <= ?"
                f" ORDER BY {self._job}_due LIMIT ?",
                *(self._log.project, time.time(), most),
            )
            for id in [row[0] for row in due if row[0] not in busy][: most - len(tasks)]:
                tasks[id] = asyncio.create_task(self._do(do, Hold(id)), name=id)
                tasks[id].add_done_callback(finished)
            await wait_at_most(wakeup, _POLL_SECONDS)

        try:
            await asyncio.gather(repeat(start_due), repeat(self._free_the_dead, _CHECK_SECONDS))
        finally:
            await stop(*tasks.values(), grace_seconds=GRACE_SECONDS)

    async def _do(self, do: Callable[[Hold], Awaitable[None]], hold: Hold) -> None:
        try:
            await do(hold)
        except (LeaseLost, NoConversation):
            pass
        except asyncio.CancelledError:
            await self.abandon(hold)
            raise
        except Exception:
            log.exception("A conversation's %s could not be finished", self._job)
            await asyncio.sleep(_PAUSE_AFTER_BUG_SECONDS)

    async def _free_the_dead(self) -> None:
        for holder, (conversation, _) in (await self._holders()).items():
            machine, pid, _ = holder.split("|")
            if has_exited(machine, int(pid)):
                log.info("Taking over a %s of a process that died.", self._job)
                await self.abandon(Hold(conversation, holder))

    async def close(self) -> None:
        if self._keeper:
            await stop(self._keeper)
