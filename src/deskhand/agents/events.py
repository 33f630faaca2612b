"""Reports a turn's text and tool calls as they happen."""

from collections.abc import AsyncIterable
from typing import Any

from pydantic_ai import (
    AgentStreamEvent,
    FunctionToolCallEvent,
    FunctionToolResultEvent,
    RunContext,
    ToolCallPart,
    ToolReturnPart,
)

from deskhand.agents.messages import SEPARATOR
from deskhand.agents.replies import OnEvent, TextDelta, TextReset, ToolStarted
from deskhand.agents.traces import finished_call


class Reporter:
    """It is the turn's `Display` for text, and Pydantic AI's handler of events for calls."""

    def __init__(self, on_event: OnEvent) -> None:
        self._on_event = on_event
        self._calls: dict[str, ToolCallPart] = {}
        self._kept = ""
        self._written: list[str] = []

    def write(self, text: str) -> None:
        if text:
            self._written.append(SEPARATOR + text if self._kept and not self._written else text)
            self._on_event(TextDelta(self._written[-1]))

    def keep(self) -> None:
        self._kept += "".join(self._written)
        self._written = []

    def take_back(self) -> None:
        if self._written:
            self._written = []
            self._on_event(TextReset(SEPARATOR, self._kept))

    async def __call__(self, ctx: RunContext[Any], events: AsyncIterable[AgentStreamEvent]) -> None:
        async for event in events:
            match event:
                case FunctionToolCallEvent(part=call):
                    self._calls[call.tool_call_id] = call
                    self._on_event(ToolStarted(call.tool_name, call.args_as_dict()))
                case FunctionToolResultEvent(part=ToolReturnPart() as result):
                    self._on_event(finished_call(self._calls[result.tool_call_id], result))
