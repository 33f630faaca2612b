"""The inbox as those who answer it see it: which message is next, and who has it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, fields

from deskhand import limits
from deskhand.channels.drafts import Drafts
from deskhand.db import Database

DAY_SECONDS = 86400
_PURGED_AT_ONCE = 500


@dataclass(frozen=True)
class Message:
    id: str
    channel: str
    agent: str
    conversation: str
    customer: str
    address: str
    """Where the reply is to be sent. Empty if the customer comes for it."""
    text: str
    reply: str | None
    parts_sent: int
    created_at: float


_COLUMNS = ", ".join(field.name for field in fields(Message))
_MINE = "project = ? AND id = ? AND worker = ? AND done_at IS NULL"


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and no database takes half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


class Backlog:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self.drafts = Drafts()
        self.stirred = asyncio.Event()
        """Set when this process may have something new to take."""
        self.worker: str | None = None
        """This process, while it answers. What it accepts is its own from the start."""
        self.stopped = False
        """This process has stopped answering, so nobody should wait here for a reply."""

    async def take(self, worker: str, busy: Collection[str], most: int) -> list[Message]:
        """The first unfinished message of each conversation, unless another worker has it."""
        first = await self._database.fetch(
            "SELECT id, worker FROM inbox AS m WHERE project = ? AND done_at IS NULL"
            " AND (worker IS NULL OR worker = ?) AND NOT EXISTS (SELECT 1 FROM inbox"
            " WHERE project = m.project AND done_at IS NULL AND conversation = m.conversation"
            " AND number < m.number) ORDER BY created_at LIMIT ?",
            *(self._project, worker, most + len(busy)),
        )
        taken: list[Message] = []
        for id, its_worker in [row for row in first if row[0] not in busy][:most]:
            if its_worker is None:
                await self._database.execute(
                    "UPDATE inbox SET worker = ? WHERE project = ? AND id = ? AND worker IS NULL",
                    *(worker, self._project, id),
                )
            found = await self._database.fetch(
                f"SELECT {_COLUMNS} FROM inbox WHERE {_MINE}", self._project, id, worker
            )
            taken += [Message(*row) for row in found]
        return taken

    async def has(self, worker: str, message: Message) -> bool:
        """Not if it was taken over, or its customer was erased."""
        sql = f"SELECT 1 FROM inbox WHERE {_MINE}"
        return bool(await self._database.fetch(sql, self._project, message.id, worker))

    async def store_reply(self, worker: str, message: Message, reply: str, tokens: int) -> None:
        now = self._clock()
        async with self._database.transaction() as transaction:
            if await transaction.execute(
                f"UPDATE inbox SET reply = ?, done_at = ? WHERE {_MINE} AND reply IS NULL"
                " RETURNING id",
                *(storable(reply), None if message.address else now),
                *(self._project, message.id, worker),
            ):
                today = int(now // DAY_SECONDS)
                await transaction.execute(
                    "UPDATE inbox_ledgers SET day = ?,"
                    " tokens = ? + CASE WHEN day = ? THEN tokens ELSE 0 END WHERE project = ?",
                    *(today, tokens, today, self._project),
                )
        self.drafts.of(message.id).wake()

    async def note_sent(self, worker: str, message: Message, parts: int, *, done: bool) -> None:
        await self._database.execute(
            f"UPDATE inbox SET parts_sent = ?, done_at = ? WHERE {_MINE}",
            *(parts, self._clock() if done else None, self._project, message.id, worker),
        )

    def is_stale(self, message: Message) -> bool:
        return self._clock() > message.created_at + limits.TELEGRAM_DELIVERY_SECONDS

    async def release(self, worker: str) -> int:
        """Says how many messages are now free for others."""
        released = await self._database.execute(
            "UPDATE inbox SET worker = NULL WHERE project = ? AND done_at IS NULL AND worker = ?"
            " RETURNING id",
            *(self._project, worker),
        )
        return len(released)

    async def release_orphans(self, living: Callable[[], Awaitable[set[str]]]) -> int:
        # In this order, since a process is among the living before it takes its first message.
        workers = await self._database.fetch(
            "SELECT DISTINCT worker FROM inbox WHERE project = ? AND done_at IS NULL"
            " AND worker IS NOT NULL",
            self._project,
        )
        dead = {worker for (worker,) in workers} - await living() if workers else set()
        return sum([await self.release(worker) for worker in dead])

    async def purge(self) -> bool:
        """Remove some old messages. Says whether there may be more."""
        async with self._database.transaction() as transaction:
            row = transaction.row_id
            purged = await transaction.execute(
                f"DELETE FROM inbox WHERE {row} IN (SELECT {row} FROM inbox"
                f" WHERE project = ? AND done_at < ? LIMIT {_PURGED_AT_ONCE}) RETURNING id",
                *(self._project, self._clock() - limits.INBOX_KEEP_SECONDS),
            )
        return len(purged) == _PURGED_AT_ONCE
