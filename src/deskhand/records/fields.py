"""The fields of values, and how a declared one is read.

A declared field's cell becomes an entry: text whose bytes sort as the cell should. Scans compare
the same entries that an index holds, so the two cannot disagree.
"""

import json
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from deskhand.config.data import DataSettings, FieldType
from deskhand.text.typed import read_date, read_number

FORMAT = 1
"""A change to how entries or words are made needs the next number, which rebuilds each index."""

MISSING: Any = object()
# An entry begins with one of these, and only a readable one goes on.
READABLE, UNREADABLE, BLANK, ABSENT, PAST_ALL = "12345"
LAST_CHARACTER = "\U0010ffff"

_ENTRY_CHARS = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def field_at(value: Any, path: str) -> Any:
    """`a.b` goes into objects and `a.0` into lists, unless a field has just that name."""
    if not path:
        return value
    if isinstance(value, dict) and path in value:
        return value[path]
    name, _, rest = path.partition(".")
    if isinstance(value, dict) and name in value:
        return field_at(value[name], rest)
    if isinstance(value, list) and name.isdecimal() and len(name) < 9 and int(name) < len(value):
        return field_at(value[int(name)], rest)
    return MISSING


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_empty(cell: Any) -> bool:
    return cell is MISSING or cell is None or (isinstance(cell, str) and not cell.strip())


class Interval(NamedTuple):
    """The entries from `first` up to `past`."""

    first: str
    past: str

    @classmethod
    def only(cls, entry: str) -> "Interval":
        return cls(entry, entry + "\x01")

    @property
    def is_one_entry(self) -> bool:
        return self.past == self.first + "\x01"

    def holds(self, entry: str) -> bool:
        return self.first <= entry < self.past

    def within(self, other: "Interval") -> "Interval":
        return Interval(max(self.first, other.first), min(self.past, other.past))


class Field(NamedTuple):
    path: str
    type: FieldType
    locale: str
    timezone: str

    @property
    def definition(self) -> str:
        """Return all that the entries depend on. An index with another definition is of no use."""
        depends_on = {"text": 2, "number": 3, "date": 4}[self.type]
        return json.dumps([FORMAT, *self[:depends_on]])

    def entry(self, cell: Any) -> str:
        if is_empty(cell):
            return ABSENT if cell is MISSING else BLANK
        if self.type == "date":
            moment = read_date(cell, self.locale) if isinstance(cell, str) else None
            return self._moment_entry(moment) if moment else UNREADABLE
        if self.type == "number" and isinstance(cell, str):
            cell = read_number(cell, self.locale)
        if not (is_number(cell) or isinstance(cell, str)):
            return UNREADABLE
        return _number_entry(cell) if self.type == "number" else _text_entry(str(cell))

    def interval(self, operand: Any) -> Interval:
        """Return the entries that an operand stands for. A date with no time is its whole day."""
        entry = self.entry(operand)
        if self.type == "date" and entry[0] == READABLE:
            day = read_date(operand, self.locale)
            if type(day) is date:
                last = self._moment_entry(datetime.combine(day, time.max.replace(fold=1)))
                return Interval(entry, Interval.only(last).past)
        return Interval.only(entry)

    def _moment_entry(self, moment: date) -> str:
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=ZoneInfo(self.timezone))
        return _number_entry((moment - _EPOCH) // timedelta(microseconds=1))


def declared(settings: DataSettings, collection: str) -> dict[str, Field]:
    types = settings.rules(collection).fields
    return {path: Field(path, types[path], settings.locale, settings.timezone) for path in types}


def _number_entry(number: float) -> str:
    """Write the sign, the exponent and the digits. Unlike a float's bits, they keep long ids."""
    if not number:
        return READABLE + "1"
    mantissa, _, exponent = f"{Decimal(repr(abs(number))):e}".partition("e")
    size = f"{int(exponent) + 5000:04}{mantissa.replace('.', '')[:_ENTRY_CHARS].rstrip('0')}"
    return f"{READABLE}2{size}" if number > 0 else f"{READABLE}0{size.translate(_COMPLEMENT)}~"


def _text_entry(text: str) -> str:
    """Fold a letter at a time, so that the entry of a text's start is the start of its entry."""
    text = text[:_ENTRY_CHARS].casefold()
    plain = text.isascii() and text.isprintable()
    return READABLE + (text if plain else "".join(map(_base_letter, text))[:_ENTRY_CHARS])


@lru_cache(maxsize=4096)
def _base_letter(letter: str) -> str:
    """Put é beside e and ё beside е. The letter й has a place of its own in the alphabet."""
    # PostgreSQL refuses NUL, and the other two are needed as the ends of intervals.
    if letter in ("\0", "\x01", LAST_CHARACTER):
        return "\x02"
    parts = letter if letter == "й" else unicodedata.normalize("NFD", letter)
    return "".join(part for part in parts if not "\u0300" <= part <= "\u036f")
