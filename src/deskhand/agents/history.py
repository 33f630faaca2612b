"""A turn's messages on their way to and from the database. Calls never part from their results."""

import json
from collections.abc import Sequence
from dataclasses import replace

from pydantic_ai import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from deskhand.agents.messages import whole_characters
from deskhand.agents.repairs import in_our_shape
from deskhand.agents.replies import ToolCall
from deskhand.errors import TimedOut

_CUT_SHORT = TimedOut("The turn ended before this call did. A write may have been saved.")


def dump(messages: Sequence[ModelMessage]) -> str:
    # Instructions are sent afresh with each turn, and may have had a secret filled in.
    bare = [replace(m, instructions=None) if isinstance(m, ModelRequest) else m for m in messages]
    return ModelMessagesTypeAdapter.dump_json(bare).decode()


def load(turns_newest_first: Sequence[str], most_chars: int) -> list[ModelMessage]:
    """As many whole turns as fit, and the latest in any case."""
    history: list[ModelMessage] = []
    for turn in map(ModelMessagesTypeAdapter.validate_json, turns_newest_first):
        most_chars -= sum(_length(part) for message in turn for part in message.parts)
        if history and most_chars < 0:
            break
        history[:0] = turn
    return history


def given(pairs: Sequence[tuple[str, str]], most_chars: int) -> list[ModelMessage]:
    """A history that the caller keeps: the latest texts that fit, from one of the user's on."""
    history: list[ModelMessage] = []
    for role, text in reversed(pairs):
        if (most_chars := most_chars - len(text := whole_characters(text))) < 0:
            break
        by_user = role == "user"
        history.append(
            ModelRequest([UserPromptPart(text)]) if by_user else ModelResponse([TextPart(text)])
        )
    while history and isinstance(history[-1], ModelResponse):
        history.pop()
    return history[::-1]


def parse_turn(stored: str) -> tuple[str, str, list[ToolCall]]:
    """A stored turn's message, reply and tool calls."""
    messages = ModelMessagesTypeAdapter.validate_json(stored)
    said = [str(part.content) for part in messages[0].parts if isinstance(part, UserPromptPart)]
    replied = [part.content for part in messages[-1].parts if isinstance(part, TextPart)]
    return "".join(said), "".join(replied), tool_calls(messages)


def _length(part: object) -> int:
    return len(str(getattr(part, "content", None) or getattr(part, "args", "")))


def closed(messages: Sequence[ModelMessage], text: str, reply: str) -> list[ModelMessage]:
    """A failed turn as one that any provider accepts, and that shows what it had done by then."""
    results = _results(messages)
    turn: list[ModelMessage] = [ModelRequest([UserPromptPart(text)])]
    for message in messages:
        if isinstance(message, ModelResponse) and message.tool_calls:
            answers = [
                results.get(id(call))
                or ToolReturnPart(
                    call.tool_name, json.dumps(_CUT_SHORT.to_json()), call.tool_call_id
                )
                for call in message.tool_calls
            ]
            turn += [message, ModelRequest(answers)]
    return [*turn, ModelResponse([TextPart(reply)])]


def tool_calls(messages: Sequence[ModelMessage]) -> list[ToolCall]:
    results = _results(messages)
    return [
        finished_call(call, results[id(call)])
        for message in messages
        if isinstance(message, ModelResponse)
        for call in message.tool_calls
        if id(call) in results
    ]


def finished_call(call: ToolCallPart, result: ToolReturnPart) -> ToolCall:
    return ToolCall(call.tool_name, call.args_as_dict(), in_our_shape(result).model_response_str())


def _results(messages: Sequence[ModelMessage]) -> dict[int, ToolReturnPart]:
    """By the identity of the call: some servers give every call the same id."""
    results = {}
    waiting: list[ToolCallPart] = []
    for message in messages:
        if isinstance(message, ModelResponse):
            waiting = list(message.tool_calls)
            continue
        for part in message.parts:
            if isinstance(part, ToolReturnPart):
                call = next((c for c in waiting if c.tool_call_id == part.tool_call_id), None)
                waiting = [c for c in waiting if c is not call]
                results[id(call)] = part
    return results
