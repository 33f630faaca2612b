"""How templates show values. JSON becomes text here, since a browser would round long integers."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from deskhand.config.units import NEVER, format_duration, format_size

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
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
        return "never"
    unit = next((unit for unit, length in _UNITS.items() if seconds % length == 0), "second")
    return f"after {counted(round(seconds / _UNITS[unit]), unit)}"


def took(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    unit = next(unit for unit, length in _UNITS.items() if seconds >= length)
    return f"{seconds:.1f} s" if unit == "second" else counted(round(seconds / _UNITS[unit]), unit)


def when(moment: datetime | float | str) -> Markup:
    """Show a time in UTC. The page's script puts it in the reader's own time."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    elif not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    exact, shown = moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(exact, shown)


FILTERS: dict[str, Callable[..., Any]] = {
    "pretty": pretty,
    "clipped": clipped,
    "counted": counted,
    "lifetime": lifetime,
    "took": took,
    "when": when,
    "size": format_size,
    "duration": format_duration,
    "number": "{:,}".format,
}
