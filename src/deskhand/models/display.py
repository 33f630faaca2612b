"""Shows a response's text as it comes, unless it may turn out to be the model's reasoning.

Where a chat template holds `<think>`, nothing tells reasoning from an answer until `</think>`
comes. So each model is judged by its earlier responses, and by its name before it has given any.
"""

import asyncio
import re
from typing import Protocol

from pydantic_ai import PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta, ThinkingPart
from pydantic_ai.models import Model

from deskhand.models.answers import END_OF_THINKING

_REASONING_NAME = re.compile(
    r"think|reason|\br1\b|qwq|qwen-?3|deepseek|glm|minimax|nemotron|exaone", re.IGNORECASE
)
# Any other model's first text waits this long, in which short reasoning shows its end.
_FIRST_TEXT_SECONDS = 0.3

_thinks_aloud: dict[tuple[str, str | None], bool] = {}


class Display(Protocol):
    """Shows a turn's text while it is being written."""

    def write(self, text: str) -> None: ...

    def keep(self) -> None:
        """What was written is a whole response, and will be a part of the reply."""

    def take_back(self) -> None:
        """What was written since the last whole response is void."""


def learn(model: Model, text: str) -> None:
    """Note from a whole response's text whether its model leaves reasoning there."""
    if END_OF_THINKING in text:
        _thinks_aloud[_key(model)] = True
    elif text.strip():
        _thinks_aloud.setdefault(_key(model), False)


def _key(model: Model) -> tuple[str, str | None]:
    return model.model_id, model.base_url


def text_in(event: object) -> str:
    match event:
        case (
            PartStartEvent(part=TextPart(content=text))
            | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
        ):
            return text
    return ""


class StreamedText:
    """One of these serves one response, and must be closed."""

    def __init__(self, display: Display, model: Model) -> None:
        self._display = display
        self._model = _key(model)
        self._is_suspect = bool(_REASONING_NAME.search(model.model_name))
        self._is_live = _thinks_aloud.get(self._model) is False
        self._timer: asyncio.TimerHandle | None = None
        self._held: list[str] = []
        self.text = ""

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def add(self, event: object) -> None:
        is_new = self._model not in _thinks_aloud
        if isinstance(event, PartStartEvent) and isinstance(event.part, ThinkingPart):
            # This server sets reasoning apart.
            self._is_live |= is_new
        if text := text_in(event):
            self.text += text
            self._held.append(text)
            if self._is_live:
                self._show()
            elif is_new and not self._is_suspect and not self._timer:
                self._timer = asyncio.get_running_loop().call_later(_FIRST_TEXT_SECONDS, self._show)

    def _show(self) -> None:
        self._is_live = True
        if END_OF_THINKING not in self.text:
            self._write_held()

    def _write_held(self) -> None:
        for text in self._held:
            self._display.write(text)
        self._held.clear()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def finish(self, answer: str) -> None:
        """Leave just the response's answer on show."""
        if answer != self.text or not answer.strip():
            self._display.take_back()
            self._held = [answer] if answer.strip() else []
        self._write_held()
        self._display.keep()
