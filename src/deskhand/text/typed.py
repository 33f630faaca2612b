"""Read numbers and dates as people write them. What is unreadable or ambiguous gives None.

Indexes hold what these functions read, so a change to them needs a new `records.fields.FORMAT`.
"""

import math
import re
import unicodedata
from datetime import date, datetime, time
from functools import cache, lru_cache

_LONGEST_TEXT = 80
_INVISIBLE = re.compile("[\u061c\u200b-\u200f\ufeff]")
_DIGIT = re.compile(r"\d")
_SAME_MARKS = str.maketrans("\u2212\u2013\u2019\u066b\u066c", "--'.,")

_PLAIN_INTEGER = re.compile(r"-?[0-9]+")
_EXPONENT = re.compile(r"-?[0-9](?:[.,][0-9]+)?[eE][-+][0-9]{1,3}")
_AMOUNT = re.compile(r"([-+]?)([^-+0-9]*?)([-+]?)([.,]?[0-9](?:[0-9.,' ]*[0-9])?)([^0-9]*)")
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_CURRENCY_WORDS = {"р", "руб", "рубль", "рубля", "рублей", "грн", "тг", "บาท", "บ", "baht"}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_TIME = re.compile(r"(?:,? |,? (?:at|в|เวลา) )(\d\d?):(\d\d)(?::(\d\d))? ?(?:([ap])\.?m\.?|น\.?)?$")
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_YEAR_WORDS = re.compile(r"พ\.ศ\.|ค\.ศ\.|(?<=\d) ?(?:года|г\.?)$|(?<=\d)(?:st|nd|rd|th)\b| de\b")
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)[ ./-]*(?P<month>\D+?)[ ,/-]*(?P<year>\d\d|\d{4})")
_MONTH_FIRST = re.compile(r"(?P<month>\D+?) (?P<day>\d\d?),? (?P<year>\d{4})")
_BUDDHIST_YEARS, _BUDDHIST_OFFSET = range(2400, 2700), 543


def _plain(text: str) -> str:
    """Return the text with ASCII digits, and with one kind of space, minus and apostrophe."""
    if not text.isascii():
        text = _DIGIT.sub(lambda digit: str(int(digit[0])), _INVISIBLE.sub("", text))
        text = text.translate(_SAME_MARKS)
    return " ".join(text.split())


def read_number(text: str, locale: str) -> int | float | None:
    """Read text such as `1 250,50 ₽` or `$1,250.50`. A whole number comes back as an int."""
    if len(text) > _LONGEST_TEXT:
        return None
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    text = _plain(text)
    if _EXPONENT.fullmatch(text):
        return number if math.isfinite(number := float(text.replace(",", "."))) else None
    # Accountants put a negative amount in brackets, but "(495)" is a dialling code.
    if text[:1] + text[-1:] == "()" and not text[1:-1].isdigit():
        text = f"-{text[1:-1]}"
    if not (parts := _AMOUNT.fullmatch(text)):
        return None
    early_sign, before, late_sign, digits, after = (part.strip() for part in parts.groups())
    if (early_sign and late_sign) or (before and after):
        return None
    if currency := before or after:
        # The dot of "Rs.50" is no decimal point.
        if not _is_currency(currency) or (before[-1:].isalpha() and not digits[0].isdigit()):
            return None
        # Prices seldom have three decimals, so this is more likely another country's thousands.
        if _THOUSANDS_OR_FRACTION.fullmatch(digits) and digits[-4] != _symbols(locale)[0]:
            return None
    unsigned = _unsigned(digits, locale)
    return -unsigned if unsigned and "-" in (early_sign, late_sign) else unsigned


def _unsigned(digits: str, locale: str) -> int | float | None:
    group, decimal = _symbols(locale)
    # Programs write a point in every locale, and a space can only be a group's mark.
    notations = [(group, decimal), (" ", decimal), (" ", ".")]
    if len(set(digits) & set(".,' ")) == 2:
        notations += [(",", "."), (".", ","), (" ", ","), ("'", ".")]
    for notation in notations:
        if found := _notation(*notation).fullmatch(digits):
            whole, fraction = found[1].replace(notation[0], "") or "0", found[2] or ""
            return float(f"{whole}.{fraction}") if fraction.strip("0") else int(whole)
    return None


@cache
def _notation(group: str, decimal: str) -> re.Pattern[str]:
    mark = re.escape(group)
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if (group, decimal) == (",", ".") else ""
    return re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian})(?:[{decimal}](\d+))?")


@cache
def _symbols(locale: str) -> tuple[str, str]:
    from babel import numbers

    return _plain(numbers.get_group_symbol(locale)) or " ", numbers.get_decimal_symbol(locale)


@lru_cache(maxsize=256)
def _is_currency(mark: str) -> bool:
    from babel import numbers

    if unicodedata.category(mark[-1]) == "Sc":
        return len(mark) == 1 or mark[:-1] in ("US", "A", "AU", "C", "CA", "HK", "NZ", "R", "S")
    return mark.lower().rstrip(".") in _CURRENCY_WORDS or mark in numbers.list_currencies()


def read_date(text: str, locale: str) -> date | datetime | None:
    """Read text such as `11.05.2026`, `11 พ.ค. 2569` or `2026-05-11T09:30Z`.

    Text with a time of day gives a datetime, which has a zone only if the text names one.
    """
    if len(text) > _LONGEST_TEXT:
        return None
    text = _plain(text)
    try:
        if _ISO.fullmatch(text) and not text.lower().endswith("m"):
            if _is_thai(locale) and int(text[:4]) in _BUDDHIST_YEARS:
                text = f"{int(text[:4]) - _BUDDHIST_OFFSET}{text[4:]}"
            return datetime.fromisoformat(text) if text[10:] else date.fromisoformat(text)
        text = text.lower()
        if clock := _TIME.search(text):
            return datetime.combine(_day(text[: clock.start()], locale), _time(*clock.groups()))
        return _day(text, locale)
    except ValueError:
        return None


def _time(hour: str, minute: str, second: str | None, half: str | None) -> time:
    if half and not 1 <= int(hour) <= 12:
        raise ValueError
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return time(hours, int(minute), int(second or 0))


def _day(text: str, locale: str) -> date:
    text = _YEAR_WORDS.sub("", text).strip()
    if numeric := _NUMERIC_DATE.fullmatch(text):
        year, month, day = _in_order(numeric[1], numeric[3], numeric[4], numeric[2], locale)
        return date(_year(year, locale), int(month), int(day))
    named = _DAY_FIRST.fullmatch(text) or _MONTH_FIRST.fullmatch(text)
    if not named or not (number := _months(locale).get(_bare(named["month"]))):
        raise ValueError
    return date(_year(named["year"], locale), number, int(named["day"]))


def _in_order(first: str, second: str, third: str, mark: str, locale: str) -> tuple[str, str, str]:
    """Return the year, the month and the day."""
    leads = _leading_part(locale)
    if len(first) == 4 or (leads == "y" and len(third) < 4):
        return first, second, third
    if leads == "d":
        return third, second, first
    if leads == "m" and mark != ".":
        return third, first, second
    # This is not how the locale writes dates, so only one that has a single reading is taken.
    if int(first) > 12 or int(first) == int(second):
        return third, second, first
    raise ValueError


def _year(written: str, locale: str) -> int:
    year = int(written)
    if len(written) == 4 and year not in _BUDDHIST_YEARS:
        return year
    if len(written) == 4 and _is_thai(locale):
        return year - _BUDDHIST_OFFSET
    # In Thai two digits may be of either era, and elsewhere 40 to 69 may be of either century.
    if len(written) == 2 and not _is_thai(locale) and not 40 <= year < 70:
        return year + (2000 if year < 40 else 1900)
    raise ValueError


def _is_thai(locale: str) -> bool:
    return locale.partition("_")[0] == "th"


def _bare(month: str) -> str:
    return month.lower().replace(".", "").strip()


@cache
def _leading_part(locale: str) -> str:
    from babel import Locale

    pattern: str = Locale.parse(locale).date_formats["short"].pattern.lower()
    return min("dmy", key=pattern.index)


@cache
def _months(locale: str) -> dict[str, int]:
    from babel import dates

    return {
        _bare(name): number
        for language in ("en", locale)
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in dates.get_month_names(width, context, language).items()
    }
