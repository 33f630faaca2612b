"""Facts about a tool call that are for the transcript and not for the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_current: ContextVar[dict[str, Any] | None] = ContextVar("call_details", default=None)


@contextmanager
def collecting() -> Iterator[dict[str, Any]]:
    details: dict[str, Any] = {}
    token = _current.set(details)
    try:
        yield details
    finally:
        _current.reset(token)


def note_all(known: dict[str, Any]) -> None:
    if (details := _current.get()) is not None:
        details.update(known)


def note_run(id: str) -> None:
    if (details := _current.get()) is not None:
        details["run"] = id


def note_page(url: str, age_seconds: float | None) -> None:
    """Record a page that the call read. One that was fetched just now has no age."""
    if (details := _current.get()) is not None:
        age = round(max(age_seconds or 0, 0))
        page = {"url": url, "cached": age_seconds is not None, "age_seconds": age}
        details.setdefault("pages", []).append(page)
