"""The figures of a period, and the conversations behind each of them."""

import asyncio
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from deskhand.conversations.activity import Usage
from deskhand.conversations.conditions import Condition, Match, has_row
from deskhand.conversations.log import Log
from deskhand.conversations.periods import Period
from deskhand.db import Row
from deskhand.errors import InvalidArguments, suggestion

REASONS_SHOWN = 8
API = "api"
"""Conversations that have no channel go by this name."""

_IN_SLOTS = "slot >= ? AND slot < ?"
_IN_NUMBERS = "number >= ? AND number < ?"
_OF_ACTIVITY = {
    "active": "active_before IS NOT NULL",
    "no_person": "active_before IS NOT NULL",
    "turns": "turns > 0",
    "failed": "failed_turns > 0",
    "unpriced": "unpriced_turns > 0",
}
_OF_HANDOFFS = {
    "handed_off": "true",
    "reason": "true",
    "other_reasons": "true",
    "answered": "waited IS NOT NULL",
    "slow": "waited IS NOT NULL",
    "unanswered": "in_hours AND waited IS NULL",
}


@dataclass(frozen=True)
class Selection:
    """Names the conversations behind one number."""

    figure: str
    period: Period
    channel: str = ""
    reasons: Sequence[str] = ()
    """`reason` wants these keys, and `other_reasons` any but these."""
    waited: float = 0
    """`slow` wants a wait of at least so many seconds."""


class Reason(NamedTuple):
    key: str
    text: str
    conversations: int


class ChannelFigures(NamedTuple):
    by_day: list[int]
    conversations: int
    with_person: int
    usage: Usage


@dataclass(frozen=True)
class Waits:
    """It holds seconds until a person's first reply, and counts of conversations."""

    median: float | None
    slowest_tenth: float | None
    answered: int
    slow: int
    unanswered: int


@dataclass(frozen=True)
class HandoffFigures:
    conversations: int
    reasons: list[Reason]
    other_reasons: int
    waits: Waits


@dataclass(frozen=True)
class Figures:
    channels: dict[str, ChannelFigures]
    conversations: int
    no_person: int
    usage: Usage
    failed: int
    handoffs: HandoffFigures


class Overview:
    def __init__(self, log: Log) -> None:
        self._log = log

    async def figures(self, period: Period) -> Figures:
        names = await self._channels()
        handoffs, [(failed,)], found = await asyncio.gather(
            self._handoffs(period),
            self._log.database.scan(
                "SELECT count(DISTINCT conversation) FROM activity"
                f" WHERE project = ? AND {_IN_SLOTS} AND failed_turns > 0",
                *(self._log.project, *period.slots),
            ),
            asyncio.gather(*(self._of_channel(name, period) for name in names)),
        )
        usage = Usage._make(map(sum, zip(*(its.usage for its in found), strict=True)))
        return Figures(
            channels={
                name or API: its
                for name, its in zip(names, found, strict=True)
                if its.conversations or its.usage.turns
            },
            conversations=sum(its.conversations for its in found),
            no_person=sum(its.conversations - its.with_person for its in found),
            usage=usage,
            failed=failed,
            handoffs=handoffs,
        )

    async def _handoffs(self, period: Period) -> HandoffFigures:
        found = await self._log.database.scan(
            "SELECT conversation, reason, in_hours, waited FROM handoffs"
            f" WHERE project = ? AND {_IN_NUMBERS}",
            *(self._log.project, *period.numbers),
        )
        by_reason: dict[str, set[str]] = defaultdict(set)
        for conversation, reason, _, _ in found:
            by_reason[reason].add(conversation)
        keys = sorted(by_reason, key=lambda key: (-len(by_reason[key]), key))
        return HandoffFigures(
            conversations=len({row[0] for row in found}),
            reasons=[
                Reason(key, await self.reason_text(key, period), len(by_reason[key]))
                for key in keys[:REASONS_SHOWN]
            ],
            other_reasons=len({id for key in keys[REASONS_SHOWN:] for id in by_reason[key]}),
            waits=_waits(found),
        )

    async def _channels(self) -> list[str]:
        """List the channels that were ever used. Each takes one step in the index."""
        names, after = [""], "SELECT min(channel) FROM activity WHERE project = ? AND channel > ?"
        while name := (await self._log.database.fetch(after, self._log.project, names[-1]))[0][0]:
            names.append(name)
        return names

    async def _of_channel(self, channel: str, period: Period) -> ChannelFigures:
        scan, its = self._log.database.scan, (self._log.project, channel)
        start, end = period.slots
        days = pairwise([*map(period.slot_of, period.days), end])
        by_day = await scan(
            "SELECT (SELECT count(*) FROM activity WHERE project = ? AND channel = ?"
            " AND slot >= column1 AND slot < column2 AND active_before < column1)"
            f" FROM (VALUES {', '.join(map(str, days))}) AS days ORDER BY column1",
            *its,
        )
        [(conversations, with_person, *counts, cost)] = await scan(
            "SELECT count(*) FILTER (WHERE active_before < ?),"
            " count(*) FILTER (WHERE person_before < ?),"
            f" {', '.join(f'sum({name})' for name in Usage._fields)}"
            f" FROM activity WHERE project = ? AND channel = ? AND {_IN_SLOTS}",
            *(start, start, *its, start, end),
        )
        usage = Usage._make([*(int(count or 0) for count in counts), cost or 0.0])
        return ChannelFigures([row[0] for row in by_day], conversations, with_person, usage)

    async def reason_text(self, key: str, period: Period) -> str:
        """Return a reason as it was last written in the period."""
        found = await self._log.database.fetch(
            "SELECT (SELECT text FROM messages WHERE project = handoffs.project"
            " AND conversation = handoffs.conversation AND number = handoffs.number)"
            f" FROM handoffs WHERE project = ? AND {_IN_NUMBERS} AND reason = ?"
            " ORDER BY number DESC LIMIT 1",
            *(self._log.project, *period.numbers, key),
        )
        return str(found[0][0]) if found else ""

    async def match(self, selection: Selection) -> Match:
        """Return what `Transcripts.page` needs in order to list a number's conversations."""
        figure, period = selection.figure, selection.period
        if figure in _OF_HANDOFFS:
            wanted = [Condition(f"{_IN_NUMBERS} AND {_OF_HANDOFFS[figure]}", period.numbers)]
            if figure == "slow":
                wanted.append(Condition("waited >= ?", [selection.waited]))
            if figure in ("reason", "other_reasons"):
                keys = selection.reasons or [""]
                among = f"reason {'IN' if figure == 'reason' else 'NOT IN'} ({_marks(keys)})"
                wanted.append(Condition(among, keys))
            return self._match("handoffs", Condition.all(wanted), Condition("true"))
        if figure not in _OF_ACTIVITY:
            known = suggestion(figure, [*_OF_ACTIVITY, *_OF_HANDOFFS])
            raise InvalidArguments(f"{figure!r:.80} is no figure of the overview. {known}")
        names = await self._channels()
        row = Condition(f"{_IN_SLOTS} AND {_OF_ACTIVITY[figure]}", period.slots)
        if selection.channel:
            names = ["" if selection.channel == API else selection.channel]
            # The expression keeps a check of one conversation from walking the channel's rows.
            row = Condition.all([row, Condition("channel || '' = ?", names)])
        match = self._match("activity", row, Condition(f"channel IN ({_marks(names)})", names))
        if figure == "no_person":
            person = has_row("activity", f"{_IN_SLOTS} AND person_before IS NOT NULL")
            holds = Condition.all([match.holds, Condition(f"NOT ({person})", period.slots)])
            return match._replace(holds=holds)
        return match

    def _match(self, table: str, row: Condition, by_index: Condition) -> Match:
        rows = Condition.all([Condition("project = ?", [self._log.project]), by_index, row])
        return Match(
            Condition(has_row(table, row.sql), row.values),
            Condition(f"id IN (SELECT conversation FROM {table} WHERE {rows.sql})", rows.values),
        )


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _waits(handoffs: Sequence[Row]) -> Waits:
    unanswered = {id for id, _, in_hours, waited in handoffs if in_hours and waited is None}
    answered = [(id, waited) for id, _, _, waited in handoffs if waited is not None]
    if not (seconds := sorted(waited for _, waited in answered)):
        return Waits(None, None, 0, 0, len(unanswered))
    tenth = seconds[-math.ceil(len(seconds) / 10)]
    return Waits(
        statistics.median(seconds),
        tenth,
        answered=len({id for id, _ in answered}),
        slow=len({id for id, waited in answered if waited >= tenth}),
        unanswered=len(unanswered),
    )
