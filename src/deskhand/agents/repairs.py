"""A model's slips, mended so that none of them ends the turn."""

import json
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart
from pydantic_ai.capabilities import AbstractCapability

from deskhand.agents.messages import whole_characters
from deskhand.errors import NotFound


class Repairs(AbstractCapability[None]):
    async def after_model_request(
        self, ctx: object, *, request_context: object, response: ModelResponse
    ) -> ModelResponse:
        return repaired(response)

    async def process_history(self, ctx: Any, messages: list[ModelMessage]) -> list[ModelMessage]:
        *earlier, latest = messages
        if not isinstance(latest, ModelRequest):
            return messages
        parts = [in_our_shape(p) if isinstance(p, ToolReturnPart) else p for p in latest.parts]
        return [*earlier, replace(latest, parts=parts)]


def repaired(response: ModelResponse) -> ModelResponse:
    """Remove halves of surrogate pairs, and give each call an id of its own."""
    for part in response.parts:
        for name in ("content", "args"):
            if isinstance(text := getattr(part, name, None), str):
                setattr(part, name, whole_characters(text))
    taken: set[str] = set()
    for number, call in enumerate(response.tool_calls):
        if call.tool_call_id in taken:
            call.tool_call_id += f"_{number}"
        taken.add(call.tool_call_id)
    return response


def in_our_shape(result: ToolReturnPart) -> ToolReturnPart:
    """Add the error code that Pydantic AI leaves out when it refuses an unknown tool."""
    if result.retry is None or result.retry.cause != "unknown_tool":
        return result
    error = NotFound(f"{str(result.content).rstrip('.')}.")
    text = json.dumps(error.to_json(), ensure_ascii=False)
    return replace(result, content=text, outcome="success", retry=None)
