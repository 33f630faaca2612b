"""Whole days in a project's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from deskhand.conversations.activity import SLOT_MILLISECONDS


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: ZoneInfo

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    @property
    def slots(self) -> tuple[int, int]:
        """Return its first slot of `activity`, and the first one after it."""
        return self.slot_of(self.first), self.slot_of(self.last + timedelta(1))

    @property
    def numbers(self) -> tuple[int, int]:
        """Return the same bounds as numbers of messages."""
        start, end = self.slots
        return start * SLOT_MILLISECONDS, end * SLOT_MILLISECONDS

    def slot_of(self, day: date) -> int:
        midnight = datetime.combine(day, time(), self.zone)
        return int(midnight.timestamp()) * 1000 // SLOT_MILLISECONDS
