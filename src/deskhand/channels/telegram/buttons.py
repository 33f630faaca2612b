"""Buttons under a message. Each carries its label as its data, or its place if that is too long.

The data of a `confirm` node's buttons begins with the question's id.
"""

import re
from collections.abc import Sequence
from typing import Any

from deskhand.agents.messages import storable

_DATA_BYTES = 64
_PLACE = "#"
_QUESTION = re.compile(r"#([0-9a-f]+):")


def keyboard(labels: Sequence[str], question: str | None = None) -> dict[str, Any]:
    start = f"#{question}:" if question else ""
    return _rows([(label, _data(start, label, place)) for place, label in enumerate(labels)])


def chosen(label: str, data: str) -> dict[str, Any]:
    """Return the pressed button alone, since Telegram leaves no other trace of it in the chat."""
    return _rows([(f"✓ {storable(label)}", storable(data))])


def label_in(data: str) -> str | None:
    """Read a label from the data. A press on an old message comes without its buttons."""
    data = data.removeprefix(f"#{question_in(data)}:")
    return None if data.startswith(_PLACE) else storable(data).strip() or None


def question_in(data: str) -> str:
    return found[1] if (found := _QUESTION.match(data)) else ""


def _data(start: str, label: str, place: int) -> str:
    fits = len((start + label).encode()) <= _DATA_BYTES and not label.startswith(_PLACE)
    return start + (label if fits else f"{_PLACE}{place}")


def _rows(buttons: list[tuple[str, str]]) -> dict[str, Any]:
    return {"inline_keyboard": [[{"text": text, "callback_data": data}] for text, data in buttons]}
