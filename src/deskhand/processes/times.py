"""Times in templates: `now`, and the filters that read, move and write one."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import total_ordering
from typing import Any
from zoneinfo import ZoneInfo

from deskhand.config.times import in_zone, parse_time
from deskhand.config.units import parse_duration

FILTERS = ("time", "add_time", "format_time")

_AMOUNT = r"[0-9]+(?:\.[0-9]+)?[dhms]"
_SHIFT = re.compile(rf"\s*([+-]?)\s*((?:{_AMOUNT}\s*)+)")
_READABLE = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
_UNIX_UNITS = {"unix": 1, "unix_ms": 1000}
_BUDDHIST_YEARS = range(2400, 2700)
_DAY_SECONDS = 86400


@total_ordering
class Time:
    """An instant, in the project's zone. It prints as ISO text, and templates see its fields."""

    def __init__(self, local: datetime, locale: str) -> None:
        self._local = local
        self._locale = locale
        self.year, self.month, self.day = local.year, local.month, local.day
        self.hour, self.minute = local.hour, local.minute
        self.weekday = local.isoweekday()
        self.date = local.date().isoformat()
        self.timestamp = local.timestamp()

    @classmethod
    def at(cls, timestamp: float, zone: str, locale: str) -> "Time":
        return cls(datetime.fromtimestamp(timestamp, ZoneInfo(zone)), locale)

    def __repr__(self) -> str:
        return self._local.isoformat()

    # Two datetimes of one zone compare by their wall clocks, which is wrong when those go back.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Time) and self.timestamp == other.timestamp

    def __lt__(self, other: "Time") -> bool:
        return self.timestamp < other.timestamp

    def __hash__(self) -> int:
        return hash(self.timestamp)


class TimeFilters:
    """The filters, for the zone and the locale of a node's `now`."""

    def __init__(self, now: Time) -> None:
        self._zone = now._local.tzinfo or UTC
        self._locale = now._locale

    def by_name(self) -> dict[str, Callable[..., Any]]:
        return {name: getattr(self, name) for name in FILTERS}

    def time(self, value: Any, pattern: str | None = None) -> Time:
        if isinstance(value, Time):
            return value
        local = self._read(value, pattern) if pattern else parse_time(value, self._zone)
        if self._locale.startswith("th") and local.year in _BUDDHIST_YEARS:
            raise ValueError(f"{value!r} seems to have a Buddhist year. Write {local.year - 543}.")
        return Time(local, self._locale)

    def _read(self, value: Any, pattern: str) -> datetime:
        try:
            if pattern in _UNIX_UNITS:
                return datetime.fromtimestamp(float(value) / _UNIX_UNITS[pattern], self._zone)
            fields = re.findall(r"[A-SU-Za-z%]+", pattern)
            if not {"yyyy", "MM", "dd"} <= set(fields) <= set(_READABLE):
                raise ValueError("a pattern has yyyy, MM and dd, and may have HH, mm and ss")
            directives = re.sub("|".join(_READABLE), lambda field: _READABLE[field[0]], pattern)
            return in_zone(datetime.strptime(str(value).strip(), directives), self._zone)
        except (ValueError, TypeError, OverflowError, OSError, re.error) as error:
            cause = "" if "time data" in str(error) else f": {error}"
            raise ValueError(f"{value!r:.80} cannot be read as {pattern!r}{cause}.") from None

    def add_time(self, value: Any, duration: Any) -> Time:
        """Whole days keep the time of day when the clocks change. The rest is time that passes."""
        if not (shift := _SHIFT.fullmatch(duration) if isinstance(duration, str) else None):
            raise ValueError(f"{duration!r:.80} is not a duration. Write it like 2h, -1d or 1d12h.")
        days = seconds = 0.0
        for amount in re.findall(_AMOUNT, shift[2]):
            length = parse_duration(amount)
            whole = length // _DAY_SECONDS if amount.endswith("d") else 0
            days, seconds = days + whole, seconds + length - whole * _DAY_SECONDS
        sign, local = -1 if shift[1] == "-" else 1, self.time(value)._local
        # Adding even no days would forget which of a repeated hour's two times this is.
        on_the_day = local + sign * timedelta(days=days) if days else local
        moved = on_the_day.astimezone(UTC) + sign * timedelta(seconds=seconds)
        return Time(moved.astimezone(self._zone), self._locale)

    def format_time(self, value: Any, pattern: str = "short", locale: str | None = None) -> str:
        from babel import dates

        # Other languages' patterns are valid here too, and would give another date.
        if re.search(r"%|Y|D", re.sub(r"'[^']*'", "", pattern)):
            raise ValueError(
                f"{pattern!r:.80} is not a pattern for a time. Write it like 'dd.MM.yyyy HH:mm'."
            )
        locale = (locale or self._locale).replace("-", "_")
        return dates.format_datetime(self.time(value)._local, pattern, locale=locale)
