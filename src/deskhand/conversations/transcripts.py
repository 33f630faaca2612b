"""Stored conversations, for people and programs to read."""

import re
from collections import defaultdict
from typing import Any

from deskhand import limits
from deskhand.agents.messages import SEPARATOR
from deskhand.conversations import matching, search, turns
from deskhand.conversations.conditions import Condition, Match
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.log import Log
from deskhand.conversations.messages import IS_PUBLIC, Message
from deskhand.conversations.turns import StoredTurn
from deskhand.errors import InvalidArguments, suggestion
from deskhand.ids import checked_id
from deskhand.records.results import moment

_ORDERS = {"created": "created_at", "activity": "updated_at"}
_STATES = ("agent", "waiting", "person")
# A cursor holds its place itself, so that it still works when its conversation has been erased.
_CURSOR = re.compile(r"~([0-9]{1,12}\.[0-9]{1,20})~(.+)")


def _summary(conversation: Conversation) -> dict[str, Any]:
    return {
        "id": conversation.id,
        "agent": conversation.agent,
        "customer": conversation.known_as,
        "customer_name": conversation.name,
        "channel": conversation.channel,
        "state": conversation.state,
        "assignee": conversation.assignee,
        "handoff_reason": conversation.handoff_reason,
        "waiting_since": conversation.waiting_since
        and moment(conversation.waiting_since).isoformat(),
        "unread": conversation.unread,
        "failed": conversation.failed,
        "created_at": moment(conversation.created_at).isoformat(),
        "updated_at": moment(conversation.updated_at).isoformat(),
        "turn_count": conversation.turns,
    }


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= limits.PAGE_RECORDS:
        raise InvalidArguments(f"'limit' is 1 to {limits.PAGE_RECORDS}, not {limit}.")


class Transcripts:
    def __init__(self, log: Log) -> None:
        self._log = log

    async def latest(
        self,
        *,
        agent: str | None = None,
        customer: str | None = None,
        limit: int = 50,
        before: str | None = None,
        q: str | None = None,
        state: str | None = None,
        failed: bool | None = None,
        order: str = "created",
    ) -> list[dict[str, Any]]:
        """Return conversations, newest first. For the next page, pass the last id as `before`."""
        wanted = {"agent": agent, "customer": customer, "state": state, "failed": failed}
        return (await self.page(limit, before, q, order, **wanted))[0]

    async def page(
        self,
        limit: int,
        cursor: str | None,
        q: str | None,
        order: str,
        among: Match | None = None,
        /,
        **wanted: object,
    ) -> tuple[list[dict[str, Any]], str | None]:
        """Return a page of the conversations with these values, and the next page's cursor."""
        _check_limit(limit)
        if order not in _ORDERS:
            raise InvalidArguments(f"{order!r:.80} is no order. {suggestion(order, _ORDERS)}")
        if (state := wanted.get("state")) not in (None, *_STATES):
            raise InvalidArguments(f"{state!r:.80} is no state. {suggestion(str(state), _STATES)}")
        column = _ORDERS[order]
        matches = [search.match(self._log.project, q)] if q and q.strip() else []
        matches += [among] if among else []
        # The sum lets the index on the customer, and not this order, find the rows.
        sort = f"{column} + 0" if wanted.get("customer") else column
        conditions = []
        for name, value in wanted.items():
            if value is not None:
                checked = value if isinstance(value, bool) else checked_id(name, value)
                conditions.append(self._having(name, checked))
        if cursor:
            place = await self._place(cursor, column)
            conditions.append(Condition(f"({sort}, id) < (?, ?)", place))
        rows = await matching.find(self._log, conditions, matches, sort, limit + 1)
        found = rows[:limit]
        onward = f"~{getattr(found[-1], column)!r}~{found[-1].id}" if len(rows) > limit else None
        return list(map(_summary, found)), onward

    def _having(self, name: str, value: object) -> Condition:
        if name != "customer":
            return Condition(f"{name} = ?", [value])
        # Each half uses an index of its own.
        by = "SELECT id FROM conversations WHERE project = ? AND {} = ?".format
        either = f"id IN ({by('customer')} UNION ALL {by('identified')})"
        return Condition(either, [self._log.project, value] * 2)

    async def _place(self, cursor: str, column: str) -> list[object]:
        if match := _CURSOR.fullmatch(cursor):
            return [float(match[1]), checked_id("cursor", match[2])]
        return [getattr(await self._log.get(cursor), column), cursor]

    async def summary(self, id: str) -> dict[str, Any]:
        return _summary(await self._log.get(id))

    async def get(self, id: str, *, after: int = 0, limit: int = 100) -> dict[str, Any]:
        """Return a conversation with its turns after the number `after`, oldest first."""
        summary, found = await self.summary(id), await self.turns(id, after, limit)
        # A turn may end between the two reads, and the summary would not count it.
        counted = [turn for turn in found if turn["number"] <= summary["turn_count"]]
        return {**summary, "turns": counted}

    async def turns(self, id: str, after: int, limit: int) -> list[dict[str, Any]]:
        if not (found := await turns.read(self._log, id, after, limit)):
            return []
        span = min(turn.first_message for turn in found), max(turn.reply_message for turn in found)
        by_turn: dict[int | None, list[Message]] = defaultdict(list)
        between = "conversation = ? AND number BETWEEN ? AND ? ORDER BY number"
        for message in await self._log.messages(between, id, *span):
            by_turn[message.turn].append(message)
        return [_turn(turn, by_turn[turn.number]) for turn in found]

    async def last_message(self, id: str) -> dict[str, Any] | None:
        found = await self._log.messages(
            f"conversation = ? AND {IS_PUBLIC} ORDER BY number DESC LIMIT 1", id
        )
        return found[0].to_json() if found else None

    async def messages(
        self,
        id: str,
        *,
        cursor: int | None = None,
        limit: int = 100,
        newest_first: bool = False,
        internal: bool = False,
    ) -> dict[str, Any]:
        """Return a page of `messages`, oldest first, and the `cursor` of the next page.

        With `internal`, notes, events and withheld replies are among them.
        """
        _check_limit(limit)
        await self._log.get(id)
        beyond = "< ? ORDER BY number DESC" if newest_first else "> ? ORDER BY number"
        start = cursor or (2**62 if newest_first else 0)
        sql = (
            f"conversation = ? AND {'true' if internal else IS_PUBLIC} AND number {beyond} LIMIT ?"
        )
        found = await self._log.messages(sql, id, start, limit + 1)
        return {
            "messages": [message.to_json() for message in found[:limit]],
            "cursor": found[limit - 1].number if len(found) > limit else None,
        }


def _turn(turn: StoredTurn, messages: list[Message]) -> dict[str, Any]:
    replies = [message for message in messages if message.author != "customer"]
    return {
        "number": turn.number,
        "finished_at": moment(turn.finished_at).isoformat(),
        "publication": turn.publication,
        "text": SEPARATOR.join(each.text for each in messages if each.author == "customer"),
        "reply": "".join(each.text for each in replies if each.is_public),
        "tool_calls": turn.tool_calls("".join(each.text for each in replies)),
        "error": turn.error,
        **turn.usage,
    }
