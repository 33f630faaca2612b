"""Which processes are alive to execute runs. DBOS leaves that for us to find out."""

import os
import time
import uuid

from deskhand.db import Database
from deskhand.liveness import has_exited, this_machine

BEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 15


class Heartbeat:
    def __init__(self, database: Database, project: int, queue: str) -> None:
        self.id = uuid.uuid4().hex
        self._database = database
        self._project = project
        self._queue = queue
        self._last_beat = time.monotonic()
        self._trusts_silence_from = 0.0

    async def beat(self) -> None:
        await self._database.execute(
            "INSERT INTO workers (project, id, machine, pid, queue, seen_at)"
            " VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (project, id) DO UPDATE SET seen_at = excluded.seen_at",
            *(self._project, self.id, this_machine(), os.getpid(), self._queue, time.time()),
        )
        if self._is_late():
            # If the database was away, the others have been silent for the same reason.
            self._trusts_silence_from = time.monotonic() + DEAD_AFTER_SECONDS / 2
        self._last_beat = time.monotonic()

    def _is_late(self) -> bool:
        return time.monotonic() - self._last_beat > 3 * BEAT_SECONDS

    async def living_and_dead(self) -> tuple[set[str], dict[str, str]]:
        """Return the ids of the living, and the queue of each of the dead."""
        found = await self._database.fetch(
            "SELECT id, machine, pid, queue, seen_at FROM workers WHERE project = ?", self._project
        )
        trusts_silence = not self._is_late() and time.monotonic() >= self._trusts_silence_from
        dead = {
            id: queue
            for id, machine, pid, queue, seen_at in found
            if (trusts_silence and seen_at < time.time() - DEAD_AFTER_SECONDS)
            or has_exited(machine, pid)
        }
        dead.pop(self.id, None)
        return {self.id, *(row[0] for row in found)} - dead.keys(), dead

    async def living(self) -> set[str]:
        return (await self.living_and_dead())[0]

    async def unregister(self, id: str) -> None:
        sql = "DELETE FROM workers WHERE project = ? AND id = ?"
        await self._database.execute(sql, self._project, id)
