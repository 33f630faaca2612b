"""Counts what a turn's requests use, the failed and the empty ones too."""

import contextlib
import time
from collections.abc import Iterable

from pydantic_ai import BinaryContent, ModelMessage, ModelResponse

from deskhand.errors import TurnLimit

_CHARS_PER_TOKEN = 4
# A photo costs about as much as a text of this length.
_IMAGE_CHARS = 5000


def length(messages: Iterable[ModelMessage]) -> int:
    """Return the number of characters that the model reads in these messages."""
    return sum(
        _length_of(getattr(part, "content", None) or getattr(part, "args", ""))
        for message in messages
        for part in message.parts
    )


def _length_of(content: object) -> int:
    if isinstance(content, list):
        return sum(map(_length_of, content))
    return _IMAGE_CHARS if isinstance(content, BinaryContent) else len(str(content))


class Meter:
    def __init__(self, token_limit: int | None = None) -> None:
        self._token_limit = token_limit
        self._began = time.monotonic()
        self.input_tokens = self.output_tokens = self.cached_tokens = self._estimated_tokens = 0
        self.cost: float | None = 0.0
        """It is in US dollars, and None once a request's price is not known."""
        self.model: str | None = None
        """This model gave the latest answer."""
        self.first_token_seconds: float | None = None

    @property
    def charged_tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self._estimated_tokens

    def check(self) -> None:
        if self._token_limit is not None and self.charged_tokens >= self._token_limit:
            raise TurnLimit(
                "The turn went far past the customer's tokens for the day, and was stopped. "
                "See 'channels.customer_daily_tokens'."
            )

    def note_first_token(self) -> None:
        if self.first_token_seconds is None:
            self.first_token_seconds = round(time.monotonic() - self._began, 3)

    def count(self, messages: list[ModelMessage], response: ModelResponse | None) -> None:
        """Add one request. If the provider reported nothing, its tokens are estimated."""
        if response and response.usage.total_tokens:
            self.input_tokens += response.usage.input_tokens
            self.output_tokens += response.usage.output_tokens
            self.cached_tokens += response.usage.cache_read_tokens
            price = _price(response)
            self.cost = None if price is None or self.cost is None else self.cost + price
        else:
            chars = length([*messages, *([response] if response else [])])
            chars += len(getattr(messages[-1], "instructions", None) or "")
            self._estimated_tokens += 1 + chars // _CHARS_PER_TOKEN
            if response and response.parts:
                self.cost = None


def _price(response: ModelResponse) -> float | None:
    """Return the provider's own figure, or else that of the price list that comes with us."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    with contextlib.suppress(LookupError, ValueError, AssertionError):
        return float(response.cost().total_price)
    return None
