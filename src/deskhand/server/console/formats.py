"""How templates show values. JSON becomes text here, since a browser would round long integers."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from string import ascii_uppercase
from typing import Any, Literal

from markupsafe import Markup

from deskhand.config.units import NEVER, format_duration, format_size
from deskhand.i18n import N_
from deskhand.server.console.error_texts import explained, translated
from deskhand.server.console.language import _, ngettext, number, reader_language
from deskhand.server.console.markdown import unformatted

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_SIZES = {
    "B": N_("{amount}B"),
    "KB": N_("{amount}KB"),
    "MB": N_("{amount}MB"),
    "GB": N_("{amount}GB"),
    "TB": N_("{amount}TB"),
}
_SHOWN_CHARS = 20_000


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def pretty(value: Any) -> str:
    """Return JSON, on one line if it is short, and cut if it is very long."""
    text = json.dumps(value, ensure_ascii=False)
    if 72 < len(text) <= _SHOWN_CHARS:
        return json.dumps(value, ensure_ascii=False, indent=2)
    return clipped(text, _SHOWN_CHARS)


def clipped(value: Any, most: int = 80) -> str:
    text = as_text(value)
    return text if len(text) <= most else f"{text[:most]}…"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def lifetime(seconds: float) -> str:
    """Return the words that follow "expire", such as "after 2 days"."""
    if seconds == NEVER:
        return _("never")
    unit = next((unit for unit, length in _UNITS.items() if seconds % length == 0), "second")
    count = round(seconds / _UNITS[unit])
    return {
        "day": ngettext("after {count} day", "after {count} days", count),
        "hour": ngettext("after {count} hour", "after {count} hours", count),
        "minute": ngettext("after {count} minute", "after {count} minutes", count),
        "second": ngettext("after {count} second", "after {count} seconds", count),
    }[unit]


def took(seconds: float) -> str:
    from babel.numbers import format_decimal
    from babel.units import format_unit

    locale = reader_language.get()
    if seconds < 1:
        return _("{amount} ms", amount=round(max(seconds, 0) * 1000))
    unit = next(unit for unit, length in _UNITS.items() if seconds >= length)
    if unit == "second":
        return _("{amount} s", amount=format_decimal(seconds, "0.0", locale))
    return format_unit(round(seconds / _UNITS[unit]), f"duration-{unit}", locale=locale)


def size(count: int) -> str:
    written = format_size(count)
    amount = written.rstrip(ascii_uppercase)
    return _(_SIZES[written.removeprefix(amount)], amount=number(Decimal(amount)))


def percent(share: float) -> str:
    """Return 0.25 as 25%."""
    from babel.numbers import format_percent

    return format_percent(share, locale=reader_language.get())


def listed(items: Iterable[str], style: Literal["standard", "or"] = "standard") -> str:
    from babel.lists import format_list

    return format_list(list(items), style, reader_language.get())


def dollars(amount: float) -> str:
    """Show cents, and two more places for less than a dollar."""
    from babel.numbers import format_currency

    rounded = Decimal(f"{amount:.{4 if amount < 1 else 2}f}")
    return format_currency(rounded, "USD", locale=reader_language.get(), decimal_quantization=False)


def when(moment: datetime | float | str) -> Markup:
    """Show a time in UTC. The page's script puts it in the reader's own time and calendar."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    elif not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    exact, shown = moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(exact, shown)


def day(given: date | str) -> Markup:
    """Show a date. The page's script puts it in the reader's calendar, and in no time zone."""
    return Markup('<time datetime="{0}">{0}</time>').format(given)


FILTERS: dict[str, Callable[..., Any]] = {
    "pretty": pretty,
    "clipped": clipped,
    "unformatted": unformatted,
    "counted": counted,
    "lifetime": lifetime,
    "took": took,
    "when": when,
    "day": day,
    "size": size,
    "duration": format_duration,
    "number": number,
    "percent": percent,
    "listed": listed,
    "explained": explained,
    "translated": translated,
    "dollars": dollars,
}
