"""Turns and their stored history. Pydantic AI is imported only when a turn is taken."""

from deskhand.agents.replies import (
    Event,
    OnEvent,
    Reply,
    TextDelta,
    TextReset,
    ToolCall,
    ToolStarted,
)

__all__ = ["Event", "OnEvent", "Reply", "TextDelta", "TextReset", "ToolCall", "ToolStarted"]
