"""Lays out conversations by day and channel, as a chart and as a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from deskhand.server.console.language import number


class Bar(NamedTuple):
    channel: str
    conversations: int
    top: int
    """It is how far below the chart's top the bar begins, in conversations."""


class Column(NamedTuple):
    day: str
    total: int
    bars: list[Bar]


@dataclass(frozen=True)
class Chart:
    height: int
    columns: list[Column]
    numbers: dict[int, str]
    """Each count is formatted once, since a year has thousands of them."""

    @classmethod
    def of(cls, days: Sequence[date], counts: Mapping[str, Sequence[int]]) -> "Chart":
        totals = [sum(its[n] for its in counts.values()) for n in range(len(days))]
        height, columns = _round_up(max(totals)), []
        for n, day in enumerate(days):
            top, bars = height, []
            for channel, its in counts.items():
                top -= its[n]
                bars.append(Bar(channel, its[n], top))
            columns.append(Column(day.isoformat(), totals[n], bars))
        shown = {*totals, *(count for its in counts.values() for count in its)}
        return cls(height, columns, {count: number(count) for count in shown})


def _round_up(count: int) -> int:
    """Return a round number of which half is round too."""
    step = max(2, int(10 ** (len(str(count)) - 1)))
    return max(1, math.ceil(count / step)) * step
