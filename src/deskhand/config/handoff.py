"""An agent's `handoff:`, and the hours in which people are at the desk."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, StrictBool

from deskhand.config.base import Section
from deskhand.config.units import NEVER, Lifetime

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"(\d{1,2})(?::([0-5]\d))?"
_SPAN = re.compile(rf"([a-z, –-]*?):?\s*{_CLOCK}\s*[-–]\s*{_CLOCK}\s*(?:[,;]\s*|$)")
_DAY_MINUTES = 24 * 60


class _Span(NamedTuple):
    weekday: int
    start: timedelta
    end: timedelta
    """It is past a day's length where the span runs over midnight."""


def _texts(written: Any) -> Iterator[str]:
    if isinstance(written, dict):
        for days, times in written.items():
            yield from (f"{days} {text}" for text in _texts(times))
    elif isinstance(written, list):
        for item in written:
            yield from _texts(item)
    else:
        yield str(written)


def _weekday(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError(f"{name!r} is not a day. Write mon, tue, wed, thu, fri, sat or sun.")


def _weekdays(text: str) -> list[int]:
    days: list[int] = []
    for item in filter(None, re.split(r"[, ]+", re.sub(r"\s*[-–]\s*", "-", text))):
        first, last = _weekday(item.partition("-")[0]), _weekday(item.rpartition("-")[2])
        days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return days


def _spans(written: Any) -> list[_Span]:
    spans = []
    for text in _texts(written):
        rest, days = text.strip().lower(), list(range(7))
        while rest:
            match = _SPAN.match(rest)
            start, end = (
                (int(match[n]) * 60 + int(match[n + 1] or 0) for n in (2, 4)) if match else (0, 0)
            )
            if not match or start == end or start >= _DAY_MINUTES or end > _DAY_MINUTES:
                raise ValueError(f"{text!r:.80} is not hours. Write it like mon-fri 09:00-18:00.")
            # Times with no days of their own are a second span of the days before them.
            days, rest = _weekdays(match[1]) or days, rest[match.end() :]
            end += _DAY_MINUTES * (end < start)
            spans += [_Span(day, timedelta(minutes=start), timedelta(minutes=end)) for day in days]
    if not spans:
        raise ValueError("There are no hours here. Write them like mon-fri 09:00-18:00.")
    return spans


def _checked(written: Any) -> Any:
    if written is not None:
        _spans(written)
    return written


class HandoffSettings(Section):
    hours: Annotated[Any, AfterValidator(_checked)] = None
    """When people are at the desk, such as mon-fri 09:00-18:00."""
    return_after: Lifetime = NEVER
    """A conversation that is left this long goes back to the agent."""

    def next_opening(self, now: datetime) -> datetime | None:
        """Return when people are next at the desk, in the zone of `now`, or None if they are."""
        if self.hours is None:
            return None
        today = datetime.combine(now.date(), time(), now.tzinfo)
        days = [today + timedelta(days=ahead) for ahead in range(-1, 8)]
        opening = min(
            day + span.start
            for span in _spans(self.hours)
            for day in days
            if day.weekday() == span.weekday and day + span.end > now
        )
        return opening if opening > now else None


def _switch(given: Any) -> Any:
    return ({} if given else None) if isinstance(given, bool) else given


Handoff = Annotated[
    HandoffSettings | None,
    BeforeValidator(_switch, json_schema_input_type=HandoffSettings | StrictBool | None),
]
