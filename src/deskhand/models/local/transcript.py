"""Reduces Pydantic AI's messages to what a small model is shown."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from deskhand.models.briefing import without_note

SEARCH_KNOWLEDGE = "search_knowledge"
_PASSAGES_SHOWN = 2


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    result: str = ""

    @property
    def parsed(self) -> Any:
        try:
            return json.loads(self.result)
        except ValueError:
            return None

    @property
    def failed(self) -> bool:
        return isinstance(parsed := self.parsed, dict) and "error" in parsed

    @property
    def reads(self) -> bool:
        """Return whether it reads a page or the agent's knowledge."""
        return "url" in self.arguments or self.name == SEARCH_KNOWLEDGE

    @property
    def text(self) -> str:
        """Return what it read. Of a search that is the best passages, since more would mislead."""
        match self.parsed:
            case {"results": list(results)} if self.name == SEARCH_KNOWLEDGE:
                return "\n\n".join(each["text"] for each in results[:_PASSAGES_SHOWN])
        return self.result


@dataclass
class Turn:
    """A turn is a customer's message, the calls made for it and, once it is over, the reply."""

    message: str
    calls: list[Call] = field(default_factory=list)
    reply: str = ""


def turns_of(messages: Iterable[ModelMessage]) -> list[Turn]:
    turns = [Turn("")]
    calls: dict[str, Call] = {}
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, UserPromptPart):
            turns.append(Turn(without_note("\n".join(_texts(part)))))
        elif isinstance(part, TextPart):
            turns[-1].reply = "\n\n".join(filter(None, [turns[-1].reply, part.content]))
        elif isinstance(part, ToolCallPart):
            calls[part.tool_call_id] = Call(part.tool_name, part.args_as_dict())
            turns[-1].calls.append(calls[part.tool_call_id])
        elif isinstance(part, ToolReturnPart) and part.tool_call_id in calls:
            content = part.content
            text = content if isinstance(content, str) else part.model_response_str()
            calls[part.tool_call_id].result = text
        elif isinstance(part, RetryPromptPart):
            if part.tool_call_id in calls:
                calls[part.tool_call_id].result = part.model_response()
            else:
                turns.append(Turn(part.model_response()))
    return turns[1:] or turns


def _texts(prompt: UserPromptPart) -> Iterator[str]:
    for item in [prompt.content] if isinstance(prompt.content, str) else prompt.content:
        yield item if isinstance(item, str) else "[an attachment that you cannot see]"


def shortened(turns: list[Turn]) -> list[Turn] | None:
    """Return only the later turns, or else less of each result, or None at the limit."""
    if len(turns) > 1:
        return turns[len(turns) // 2 :]
    turn = turns[0]
    longest = max((len(call.text) for call in turn.calls), default=0)
    if longest < 500:
        return None
    calls = [Call(call.name, call.arguments, _cut(call.text, longest // 2)) for call in turn.calls]
    return [Turn(turn.message, calls)]


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]} [cut short]"
