"""The tool with which an agent hands its conversation to a person."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import Field

from deskhand.tools.tool import Arguments, Tool, tool


class _Arguments(Arguments):
    reason: str = Field(description="Why a person is needed, in a few words, for the staff.")


def handoff_tool(request: Callable[[str, str | None], Awaitable[dict[str, Any]]]) -> Tool:
    @tool(
        _Arguments,
        writes=True,
        guidance="When the customer asks for a person, or you cannot help, call hand_off. Promise "
        "a person only if it answers that it has handed off.",
    )
    async def hand_off(args: _Arguments, call_id: str | None) -> dict[str, Any]:
        """Pass this conversation to a person on the staff, who will answer in this chat."""
        return await request(args.reason, call_id)

    return hand_off
