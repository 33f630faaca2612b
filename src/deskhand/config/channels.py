"""What the project's `channels:` has for all channels. Each channel adds a section of its own."""

import math

from pydantic import Field

from deskhand.config.base import Section
from deskhand.config.names import Name


class ChannelSection(Section):
    agent: Name


class ChannelSettings(Section):
    messages_per_minute: int = Field(default=20, ge=1, strict=True)
    daily_tokens: int = Field(default=5_000_000, ge=0, strict=True)
    customer_daily_tokens: int | None = Field(default=None, ge=0, strict=True)

    @property
    def customer_tokens(self) -> int:
        own = self.customer_daily_tokens
        return math.ceil(self.daily_tokens / 10) if own is None else own
