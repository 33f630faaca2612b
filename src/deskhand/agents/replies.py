"""What a turn gives back, and what it reports on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deskhand.errors import DeskhandError


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class TextReset(TextDelta):
    """Some of the text so far is void. A reader who cannot take it back shows `text`, a gap."""

    kept: str
    """This is all of the turn's text that still stands."""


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
class ReplyQuestion:
    """A `confirm` node asks this, and the customer's next message answers it."""

    id: str
    text: str
    buttons: list[str]
    """These are the labels of yes and of no."""


@dataclass(frozen=True)
class Reply:
    text: str
    conversation: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    error: DeskhandError | None = None
    """It says why the turn failed. The text is then the agent's `fallback_reply`."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """These of the input tokens came from the provider's cache."""
    model: str | None = None
    cost: float | None = None
    """It is in US dollars, and None if the model's price is not known."""
    first_token_seconds: float | None = field(default=None, compare=False)
    state: str = "agent"
    """Outside `agent` a person is to answer, and a later message gets no text."""
    question: ReplyQuestion | None = None
    """If there is one, `text` ends with it."""

    @property
    def failed(self) -> bool:
        return self.error is not None
