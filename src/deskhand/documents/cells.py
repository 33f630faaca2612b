"""The cells of a table: what each holds, and what a spreadsheet shows of it."""

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from deskhand.text.typed import read_number

Value = str | int | float | bool

_DAY = datetime.min
_PROBE = 1234.123456789
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
# These only name a language or ask for Thai digits. xlfmt would print a dollar sign or a "t".
_LANGUAGE_MARKS = re.compile(r"\[\$-[^\]]*\]|(?:^|(?<=;))t(?=[#0])")
_LONGEST_FORMAT = 255


class Formatted(NamedTuple):
    """A number, or a date or time as text, under a display format such as `0000`."""

    value: str | int | float
    format: str
    shortened: str = ""
    """This is what the format shows of a date or a time."""

    @property
    def shown(self) -> str:
        return self.shortened if isinstance(self.value, str) else _shown(self.value, self.format)

    @property
    def as_json(self) -> Value:
        """An amount is a number, rounded as it is shown. Anything else is the text shown."""
        value = self.value
        if isinstance(value, str) or (decimals := _decimals(self.format)) is None:
            return self.shown
        if round(value, decimals) == value:
            return value
        # Python would round 2.675 down, and 2.5 to the even side.
        rounded = float(Decimal(str(value)).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))
        return int(rounded) if rounded.is_integer() else rounded


class Spanned(NamedTuple):
    """This cell is covered by a merged one to its left."""

    cell: Value | Formatted


Cell = Value | Formatted | Spanned


def cell_of(stored: object, format: str | None = None) -> Value | Formatted:
    """Return a parser's value as a cell. Dates, times and durations become text."""
    if isinstance(stored, str | bool):
        return stored
    if isinstance(stored, int | float):
        # A spreadsheet shows 15 digits, which hides the noise of binary fractions.
        number = int(stored) if stored % 1 == 0 else float(f"{stored:.15g}")
        return Formatted(number, format) if format else number
    if isinstance(stored, datetime):
        if stored.time() == time():
            return str(stored.date())
        if format and not re.search("[hs]", _LITERALS.sub("", format).lower()):
            return Formatted(str(stored), format, str(stored.date()))
        return str(stored)
    if format and isinstance(stored, time | timedelta):
        since = stored if isinstance(stored, timedelta) else datetime.combine(_DAY, stored) - _DAY
        shown, whole = _shown(since / timedelta(days=1), format), _duration_text(since)
        shows_seconds = "[s" in format.lower() or "s" in _LITERALS.sub("", format).lower()
        return shown if shows_seconds or whole.endswith(":00") else Formatted(whole, format, shown)
    return _duration_text(stored) if isinstance(stored, timedelta) else str(stored)


def _duration_text(duration: timedelta) -> str:
    minutes, seconds = divmod(round(duration.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def changes_display(format: str) -> bool:
    """Say whether a format counts. A scientific one would only hide the digits of a long code."""
    code = _LITERALS.sub("", format).lower()
    is_plain = format.lower() in ("", "general", "@") or "e+" in code or "e-" in code
    return not is_plain and len(format) <= _LONGEST_FORMAT


def cell_text(cell: object) -> str:
    """Return a cell's value as a spreadsheet writes it, with TRUE and FALSE in capitals."""
    if isinstance(cell, Spanned):
        return cell_text(cell.cell)
    if isinstance(cell, Formatted):
        return str(cell.as_json)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def shown_text(cell: object) -> str:
    """Return what a person sees in the cell."""
    if isinstance(cell, Spanned):
        return shown_text(cell.cell)
    return cell.shown if isinstance(cell, Formatted) else cell_text(cell)


def is_filled(cell: object) -> bool:
    """Say whether the cell has content of its own."""
    return bool(cell.strip()) if isinstance(cell, str) else not isinstance(cell, Spanned)


def _shown(value: float, format: str) -> str:
    from xlfmt import format_value  # type: ignore[import-untyped]

    try:
        return " ".join(format_value(value, _LANGUAGE_MARKS.sub("", format)).split())
    except (ValueError, ArithmeticError, LookupError):
        return str(value)


@lru_cache(maxsize=1024)
def _decimals(format: str) -> int | None:
    """Count the decimals of a format for amounts. One for codes, phones or shares has None."""
    shown = _shown(_PROBE, format)
    if shown.startswith("+") or "01" in _shown(1, format):
        return None
    number = read_number(shown, "en")
    return next((places for places in range(10) if round(_PROBE, places) == number), None)
