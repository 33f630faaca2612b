"""What a turn gives back, and what it reports on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deskhand.errors import DeskhandError


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ToolStarted:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    result: str
    """The model got this text."""


Event = TextDelta | ToolStarted | ToolCall
OnEvent = Callable[[Event], None]


@dataclass(frozen=True)
class Reply:
    text: str
    conversation: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    error: DeskhandError | None = None
    """It says why the turn failed. The text is then the agent's `fallback_reply`."""
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def failed(self) -> bool:
        return self.error is not None
