"""Buttons under a message. Each carries its label as its data, or its place if that is too long."""

from collections.abc import Sequence
from typing import Any

from deskhand.agents.messages import storable

_DATA_BYTES = 64
_PLACE = "#"


def keyboard(labels: Sequence[str]) -> dict[str, Any]:
    return _rows([(label, _data(label, place)) for place, label in enumerate(labels)])


def chosen(label: str, data: str) -> dict[str, Any]:
    """Return the pressed button alone, since Telegram leaves no other trace of it in the chat."""
    return _rows([(f"✓ {storable(label)}", storable(data))])


def label_in(data: str) -> str | None:
    """Read a label from the data. A press on an old message comes without its buttons."""
    return None if data.startswith(_PLACE) else storable(data).strip() or None


def _data(label: str, place: int) -> str:
    fits = len(label.encode()) <= _DATA_BYTES and not label.startswith(_PLACE)
    return label if fits else f"{_PLACE}{place}"


def _rows(buttons: list[tuple[str, str]]) -> dict[str, Any]:
    return {"inline_keyboard": [[{"text": text, "callback_data": data}] for text, data in buttons]}
