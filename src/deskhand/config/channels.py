"""What the project's `channels:` has for all channels. Each channel adds a section of its own."""

import math

from pydantic import Field

from deskhand.config.base import Section
from deskhand.config.names import Name
from deskhand.i18n import N_


class ChannelSection(Section):
    """A field's `title` and `description` are its label and its hint in the console."""

    enabled: bool = Field(
        default=True,
        title=N_("Turned on"),
        description=N_("A channel that is off keeps its settings, and takes and sends nothing."),
    )
    agent: Name = Field(title=N_("Agent"), description=N_("It answers the customers here."))


class ChannelSettings(Section):
    messages_per_minute: int = Field(default=20, ge=1, strict=True)
    """The most messages from one customer in any 60 seconds."""
    daily_tokens: int = Field(default=5_000_000, ge=0, strict=True)
    """The most tokens that all channels' turns may use in a UTC day."""
    customer_daily_tokens: int | None = Field(default=None, ge=0, strict=True)
    """One customer's share of those. By default it is a tenth."""

    @property
    def customer_tokens(self) -> int:
        own = self.customer_daily_tokens
        return math.ceil(self.daily_tokens / 10) if own is None else own
