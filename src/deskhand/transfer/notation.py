"""Reads a column's numbers or dates in the way that the column as a whole is written."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from deskhand.text.typed import read_date, read_number

LONGEST_CELL = 80
# A number would lose the zeros, the plus or the last digits of these.
_CODE = re.compile(r"\s*(?:0\d+|\+\d[\d ()-]{6,}|\d{16,}|.*\d[-)] ?\d.*)\s*")
_LAST_MARK = re.compile(r"(\d[\d.,]*)([.,])(\d+)\D*$")
_TWO_WAY_NUMBER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)([./-]) ?(\d\d?)\2 ?\d{2,4}\b")
_THAI_DATE = re.compile(r"[ก-ฮ]|(?<!\d)25(?!00)\d\d(?!\d)")
_RUSSIAN_MONTH = re.compile(r"\d ?[а-я]{3}", re.IGNORECASE)
# A date that has lost its format is a count of days. These are the years from 1954 to 2064.
_DAY_NUMBER = re.compile(r"\s*[2-5]\d{4}\s*")
_DAY_ZERO = date(1899, 12, 30)
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "1", "истина", "да", "ใช่", "จริง"), True),
    **dict.fromkeys(("false", "no", "0", "ложь", "нет", "ไม่", "ไม่ใช่", "เท็จ"), False),
}


class Notation(NamedTuple):
    read: Callable[[str], object]
    """It gives the JSON value, or None for a cell that it cannot read."""
    is_guess: Callable[[str], object] | None = None
    """It tells a cell that has a second reading, which nothing in the column rules out."""


def is_code(text: str) -> bool:
    return len(text) <= LONGEST_CELL and bool(_CODE.fullmatch(text))


def is_day_number(cell: object) -> bool:
    return bool(_DAY_NUMBER.fullmatch(str(cell)))


def notation_of(kind: str, cells: list[str], locale: str, *, is_chosen: bool) -> Notation:
    """A locale that a person chose holds. The project's gives way to what the cells show."""
    cells = [cell.translate(_FROM_FULL_WIDTH) for cell in cells if len(cell) <= LONGEST_CELL]
    if kind == "boolean":
        return Notation(lambda text: _BOOLEANS.get(text.strip().lower()))
    is_number = kind == "number"
    shown = locale if is_chosen else (_number_locale if is_number else _date_locale)(cells, locale)
    read = lru_cache(4096)(partial(_number if is_number else _date, locale=shown or locale))
    if shown:
        return Notation(read)
    return Notation(read, _TWO_WAY_NUMBER.fullmatch if is_number else _is_two_way_date)


def _number(text: str, locale: str) -> int | float | None:
    if is_code(text := text.translate(_FROM_FULL_WIDTH)):
        return None
    if not (text := text.strip()).endswith("%"):
        return read_number(text, locale)
    if (percent := read_number(text[:-1], locale)) is None:
        return None
    share = float(Decimal(str(percent)) / 100)
    return int(share) if share.is_integer() else share


def _date(text: str, locale: str) -> str | None:
    if is_day_number(text := text.translate(_FROM_FULL_WIDTH)):
        return (_DAY_ZERO + timedelta(int(text))).isoformat()
    read = read_date(text, locale)
    return read.isoformat() if read else None


def _number_locale(cells: list[str], locale: str) -> str | None:
    """Return a locale with the decimal mark that the cells prove, if they prove just one."""
    marks = set()
    for before, mark, after in (found.groups() for found in map(_LAST_MARK.search, cells) if found):
        other = "," if mark == "." else "."
        if mark in before:
            marks |= {other} if len(after) == 3 else set()
        elif len(after) != 3 or other in before or len(before) > 3 or before == "0":
            marks.add(mark)
    return {".": "en", ",": "de"}[marks.pop()] if len(marks) == 1 else None


def _date_locale(cells: list[str], locale: str) -> str | None:
    """Return a locale with the era, the months' names or the order that the cells prove."""
    for other, sign in (("th", _THAI_DATE), ("ru", _RUSSIAN_MONTH)):
        marked = [cell for cell in cells if sign.search(cell) and _date(cell, other)]
        if 2 * len(marked) > len(cells):
            return other
    found = [each.groups() for each in map(_DAY_AND_MONTH.match, cells) if each]
    # Nobody who puts the month first writes points, but a column may still show otherwise.
    month_first = any(int(second) > 12 for _, _, second in found)
    day_first = any(
        int(first) > 12 or (mark == "." and not month_first) for first, mark, _ in found
    )
    if day_first == month_first:
        return None
    probe, other = ("02/01/2000", "en_GB") if day_first else ("01/02/2000", "en")
    return locale if _date(probe, locale) == "2000-01-02" else other


def _is_two_way_date(text: str) -> bool:
    found = _DAY_AND_MONTH.match(text)
    return bool(found and int(found[1]) != int(found[3]) and max(int(found[1]), int(found[3])) < 13)
