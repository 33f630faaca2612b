"""What the staff's inbox reads. Every open page asks each second, so an index answers it all."""

from dataclasses import dataclass
from typing import NamedTuple

from deskhand.conversations.conversation import Conversation
from deskhand.conversations.log import Log
from deskhand.conversations.messages import IS_PUBLIC, Message
from deskhand.conversations.transcripts import Transcripts

MOST_COUNTED = 999
# An index holds just these rows, and SQLite uses it only for a query with this very condition.
_NEEDS_STAFF = "(state != 'agent' OR unread > 0)"


@dataclass
class Counts:
    """Each is a number of conversations."""

    waiting: int = 0
    waiting_unread: int = 0
    mine: int = 0
    mine_unread: int = 0
    unread: int = 0
    newest_wait: float = 0
    """The latest of those that wait was handed off at this time."""


class Window(NamedTuple):
    messages: list[Message]
    earlier: int | None
    """A window that begins at this number holds one more page."""


class Desk:
    def __init__(self, log: Log) -> None:
        self._log = log

    async def counts(self, person: str) -> Counts:
        counts = Counts()
        for state, assignee, total, unread, newest in await self._log.database.fetch(
            "SELECT state, assignee, count(*), count(CASE WHEN unread > 0 THEN 1 END),"
            f" max(waiting_since) FROM conversations WHERE project = ? AND {_NEEDS_STAFF}"
            " GROUP BY state, assignee",
            self._log.project,
        ):
            counts.unread += unread
            if state == "waiting":
                counts.waiting, counts.waiting_unread = total, unread
                counts.newest_wait = newest or 0
            elif assignee == person:
                counts.mine, counts.mine_unread = total, unread
        return counts

    async def count_all(self) -> int:
        """Count the conversations, but stop at one more than `MOST_COUNTED`."""
        some = "SELECT 1 FROM conversations WHERE project = ? LIMIT ?"
        sql = f"SELECT count(*) FROM ({some}) AS counted"
        return int((await self._log.database.fetch(sql, self._log.project, MOST_COUNTED + 1))[0][0])

    async def waiting(self, limit: int) -> list[Conversation]:
        """Return those that wait for a person, the longest wait first."""
        return await self._needing_staff("state = 'waiting' ORDER BY waiting_since, id", limit)

    async def taken_by(self, person: str, limit: int) -> list[Conversation]:
        # The sum keeps the planner from walking through all conversations in this order.
        theirs = "state = 'person' AND assignee = ? ORDER BY updated_at + 0 DESC, id"
        return await self._needing_staff(theirs, person, limit)

    async def unread(self, limit: int) -> list[Conversation]:
        return await self._needing_staff("unread > 0 ORDER BY updated_at + 0 DESC, id", limit)

    async def _needing_staff(self, condition: str, *parameters: object) -> list[Conversation]:
        return await self._log.conversations(f"{_NEEDS_STAFF} AND {condition} LIMIT ?", *parameters)

    async def latest(self, limit: int) -> list[Conversation]:
        return await self._log.conversations(
            "true ORDER BY updated_at DESC, id DESC LIMIT ?", limit
        )

    async def search(self, words: str, limit: int) -> list[Conversation]:
        summaries, _ = await Transcripts(self._log).page(limit, None, words, "activity")
        if not (ids := [each["id"] for each in summaries]):
            return []
        found = await self._log.conversations(f"id IN ({', '.join('?' * len(ids))})", *ids)
        return sorted(found, key=lambda each: ids.index(each.id))

    async def last_said(self, conversation: Conversation) -> Message | None:
        """Return the last public message, or the customer's own last one if they are waiting."""
        is_waiting = conversation.state == "waiting" and conversation.received_at
        whose = "author = 'customer'" if is_waiting else IS_PUBLIC
        last = f"conversation = ? AND {whose} ORDER BY number DESC LIMIT 1"
        return next(iter(await self._log.messages(last, conversation.id)), None)

    async def window(self, id: str, since: int, page: int) -> Window:
        """Return the messages from the number `since` on, or with 0 the last `page` of them."""
        if since:
            onward = "conversation = ? AND number >= ? ORDER BY number"
            shown = await self._log.messages(onward, id, since)
        else:
            last = "conversation = ? ORDER BY number DESC LIMIT ?"
            shown = (await self._log.messages(last, id, page))[::-1]
        before = await self._log.database.fetch(
            "SELECT number FROM messages WHERE project = ? AND conversation = ? AND number < ?"
            " ORDER BY number DESC LIMIT ?",
            *(self._log.project, id, shown[0].number if shown else since, page),
        )
        return Window(shown, before[-1][0] if before else None)
