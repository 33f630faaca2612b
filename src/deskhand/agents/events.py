"""Pydantic AI's stream of events, as the three that Deskhand reports."""

from collections.abc import AsyncIterable
from typing import Any

from pydantic_ai import (
    AgentStreamEvent,
    FunctionToolCallEvent,
    FunctionToolResultEvent,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    ToolReturnPart,
)

from deskhand.agents.replies import OnEvent, TextDelta, ToolStarted
from deskhand.agents.traces import finished_call


class Reporter:
    def __init__(self, on_event: OnEvent) -> None:
        self._on_event = on_event
        self._calls: dict[str, ToolCallPart] = {}

    async def __call__(self, ctx: RunContext[Any], events: AsyncIterable[AgentStreamEvent]) -> None:
        async for event in events:
            match event:
                case (
                    PartStartEvent(part=TextPart(content=text))
                    | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                ) if text:
                    self._on_event(TextDelta(text))
                case FunctionToolCallEvent(part=call):
                    self._calls[call.tool_call_id] = call
                    self._on_event(ToolStarted(call.tool_name, call.args_as_dict()))
                case FunctionToolResultEvent(part=ToolReturnPart() as result):
                    self._on_event(finished_call(self._calls[result.tool_call_id], result))
