"""The two prompts. Each only grows at its end, so that llama.cpp reuses what it has read."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai.tools import ToolDefinition

from deskhand.models.local import examples
from deskhand.models.local.steps import REPLY, as_shown
from deskhand.models.local.transcript import Turn

Message = dict[str, str]

_CHOOSING = """\
You serve a customer by calling tools. Answer with one call, as JSON. Never guess a fact that a \
tool can look up. Copy numbers, codes and names exactly.

Tools:
"""
_REPLY_TOOL = f"- {REPLY}(text): Answer the customer, when no other tool is needed."
_REPLYING = "Reply to the customer briefly, in their language."
_RESULT_PREVIEW_CHARS = 600


def choosing(
    instructions: str, tools: Sequence[ToolDefinition], turns: list[Turn], *, may_reply: bool
) -> list[Message]:
    """The prompt for the next step: one line a tool, worked examples, then the real thing."""
    lines = [*map(_tool_line, tools), *[_REPLY_TOOL] * may_reply]
    messages = [_message("system", _CHOOSING + "\n".join(lines))]
    if worked := examples.examples_for({tool.name for tool in tools}):
        messages += _steps(examples.INSTRUCTIONS, worked)
        instructions = f"That was practice. Now a new business and a new customer.\n{instructions}"
    return messages + _steps(instructions, turns)


def replying(instructions: str, turns: list[Turn]) -> list[Message]:
    """The prompt for words. It has no tools and no examples, whose facts would leak into them."""
    messages = [_message("system", instructions)] if instructions else []
    for turn in turns:
        messages.append(_message("user", "\n\n".join(_with_results(turn))))
        if turn is not turns[-1]:
            messages.append(_message("assistant", turn.reply))
    return messages


def _with_results(turn: Turn) -> Iterator[str]:
    if not turn.calls:
        yield turn.message
        return
    yield f"Customer: {turn.message}"
    for call in turn.calls:
        given = ", ".join(map(str, call.arguments.values()))
        yield f"You checked ({given}). Result:\n{call.result}"
    yield f"Using only that result, answer the customer in a sentence or two: {turn.message[:300]}"


def _steps(instructions: str, turns: list[Turn]) -> list[Message]:
    messages = []
    for turn in turns:
        opening = f"Instructions:\n{instructions}\n\n" if instructions and not messages else ""
        messages.append(_message("user", f"{opening}Customer: {turn.message}"))
        for call in turn.calls:
            messages.append(_step(call.name, as_shown(call.arguments)))
            messages.append(_message("user", f"Result: {call.result[:_RESULT_PREVIEW_CHARS]}"))
        if turn.reply or turn is not turns[-1]:
            messages.append(_step(REPLY, {"text": turn.reply}))
    return messages


def _tool_line(tool: ToolDefinition) -> str:
    parameters = ", ".join(tool.parameters_json_schema.get("properties", {}))
    first_sentence = re.split(r"(?<=[.!?])\s|\n", (tool.description or "").strip())[0]
    return f"- {tool.name}({parameters}): {first_sentence[:300]}"


def _step(name: str, arguments: dict[str, Any]) -> Message:
    step = {"name": name, "arguments": arguments}
    return _message("assistant", json.dumps(step, ensure_ascii=False))


def _message(role: str, text: str) -> Message:
    # A page or a customer could otherwise end its own message with the template's `<|im_end|>`.
    return {"role": role, "content": text.replace("<|", "< |")}
