"""A turn's model messages as they are stored, beside the log's messages.

The log holds what people said and were told, so a trace leaves out the customer's text and
keeps only the place of each text that is a part of the reply.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)

from deskhand.agents.messages import SEPARATOR
from deskhand.agents.repairs import in_our_shape
from deskhand.agents.replies import ToolCall
from deskhand.errors import TimedOut
from deskhand.models.answers import text_of

_CUT_SHORT = TimedOut("The turn ended before this call did. A write may have been saved.")


def dump(messages: Sequence[ModelMessage], reply: str) -> str:
    """Serialize the messages that followed the customer's text."""
    # Instructions are sent afresh with each turn, and may have had a secret filled in.
    bare = [replace(m, instructions=None) if isinstance(m, ModelRequest) else m for m in messages]
    stored = ModelMessagesTypeAdapter.dump_python(bare, mode="json")
    for part in [part for message in stored for part in message["parts"]]:
        if part["part_kind"] == "text" and (start := reply.find(part["content"])) >= 0:
            part["content"] = [start, start + len(part["content"])]
    return json.dumps(stored, ensure_ascii=False, separators=(",", ":"))


def load(trace: str | None, reply: str) -> list[ModelMessage]:
    """Return a turn's messages after the customer's text. With no trace, that is the reply."""
    if not trace:
        return [ModelResponse([TextPart(reply)])]
    stored = json.loads(trace)
    for part in [part for message in stored for part in message["parts"]]:
        if part["part_kind"] == "text" and isinstance(part["content"], list):
            part["content"] = reply[slice(*part["content"])]
    return ModelMessagesTypeAdapter.validate_python(stored)


def closed(messages: Sequence[ModelMessage], reply: str) -> list[ModelMessage]:
    """Return a failed turn in a form that any provider accepts, with the calls that it had made."""
    results = _results(messages)
    turn: list[ModelMessage] = []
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
    return [
        ToolCall(each["name"], each["arguments"], each["result"]) for each in call_details(messages)
    ]


def call_details(messages: Sequence[ModelMessage]) -> list[dict[str, Any]]:
    """Return each call as the transcript shows it, with the run or the pages behind it."""
    results = _results(messages)
    return [
        vars(finished_call(call, result)) | (result.metadata or {})
        for message in messages
        if isinstance(message, ModelResponse)
        for call in message.tool_calls
        if (result := results.get(id(call)))
    ]


def reply_in(messages: Sequence[ModelMessage]) -> str:
    """Return all that the model said to the customer, beside its calls as well as at the end."""
    texts = [text_of(each) for each in messages if isinstance(each, ModelResponse)]
    return SEPARATOR.join(text for text, _ in groupby(filter(str.strip, texts)))


def finished_call(call: ToolCallPart, result: ToolReturnPart) -> ToolCall:
    return ToolCall(call.tool_name, call.args_as_dict(), in_our_shape(result).model_response_str())


def _results(messages: Sequence[ModelMessage]) -> dict[int, ToolReturnPart]:
    """Key each result by the identity of its call, since some servers give all calls one id."""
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
