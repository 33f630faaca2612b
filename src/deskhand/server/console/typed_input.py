"""Numbers, dates and expiries as a person types them into the Data pages."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import TypeVar
from zoneinfo import ZoneInfo

from deskhand.config.data import DataSettings
from deskhand.config.times import in_zone
from deskhand.config.units import parse_lifetime
from deskhand.errors import InvalidArguments
from deskhand.i18n.catalogs import language_of
from deskhand.server.console.language import reader_language
from deskhand.text.typed import read_date, read_number

T = TypeVar("T")

_END_OF_DAY = time(23, 59, 59)


def number(text: str, locale: str) -> int | float | None:
    return _one_reading(read_number, text, locale)


def day(text: str, locale: str) -> date | datetime | None:
    return _one_reading(read_date, text, locale)


def _one_reading(read: Callable[[str, str], T | None], text: str, locale: str) -> T | None:
    """Read text in the project's locale and in the reader's language, which must not disagree."""
    language = reader_language.get()
    locales = [locale] if language_of(locale) == language else [locale, language]
    readings = list(dict.fromkeys(x for each in locales if (x := read(text, each)) is not None))
    if len(readings) > 1:
        raise InvalidArguments(
            f"{text!r} may mean {readings[0]} or {readings[1]}. Write it as one of those."
        )
    return readings[0] if readings else None


def ttl(text: str, settings: DataSettings) -> str | float | None:
    """Read a lifetime, or the time until a date. A date alone lasts to the end of that day."""
    if not (text := text.strip()):
        return None
    if (until := day(text, settings.locale)) is None:
        try:
            parse_lifetime(text)
        except ValueError:
            raise InvalidArguments(
                f"{text!r:.80} is not an expiry. Write it like 12h, 90d, never or 2030-01-31."
            ) from None
        return text
    if not isinstance(until, datetime):
        until = datetime.combine(until, _END_OF_DAY)
    zone = ZoneInfo(settings.timezone)
    try:
        seconds = in_zone(until, zone).timestamp() - datetime.now(zone).timestamp()
    except (ValueError, OverflowError) as error:
        raise InvalidArguments(f"{text!r} cannot be used: {error}.") from None
    if seconds <= 0:
        raise InvalidArguments(f"{text!r} is in the past. Give a later date, or delete the record.")
    return seconds
