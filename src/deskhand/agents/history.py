"""Chooses how much of a conversation the model is shown, and puts it in the model's form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from deskhand.agents import traces
from deskhand.agents.exchanges import Exchange, Note, Said
from deskhand.agents.messages import SEPARATOR, whole_characters
from deskhand.agents.notes import noted
from deskhand.models.metering import length

# Some chat templates refuse a conversation that the assistant opens.
_OPENING = "(The customer has not written yet.)"
_NOT_SENT = "[A person took over here, and nothing of this reply was sent.]"
_OLD_RESULT_CHARS = 400
_SHORTENED = " … [This old result was shortened. Call the tool again if you need the rest.]"


@dataclass(frozen=True)
class Prompt:
    history: list[ModelMessage]
    content: str | Sequence[UserContent]
    note: Note


def prompt(
    exchanges: Sequence[Exchange],
    asked: Said,
    circumstances: str,
    facts: Mapping[int, str],
    most_chars: int,
) -> Prompt:
    """Return the history and the new text with its note. The two sides strictly take turns."""
    kept = _fitting(exchanges, most_chars)
    shown = {id for exchange, _ in kept if exchange.note for id in exchange.note.facts}
    note = Note(circumstances, tuple(id for id in facts if id not in shown))
    messages: list[ModelMessage] = []
    for exchange, its_messages in [*kept, (Exchange([], note=note), [_line(*asked)])]:
        start = _append(messages, its_messages)
        if exchange.note and (said := _from_customer(messages[start])):
            messages[start] = _line("customer", noted(said.text, exchange.note, facts), said.images)
    [last] = [part for part in messages[-1].parts if isinstance(part, UserPromptPart)]
    return Prompt(messages[:-1], last.content, note)


def given(pairs: Sequence[tuple[str, str]], most_chars: int) -> list[Exchange]:
    """Return the latest texts of a caller's own history that fit, from one of the user's on."""
    lines: list[Said] = []
    for role, text in reversed(pairs):
        if (most_chars := most_chars - len(text := whole_characters(text))) < 0:
            break
        lines.append(Said("customer" if role == "user" else "agent", text))
    while lines and lines[-1].author != "customer":
        lines.pop()
    return [Exchange([line]) for line in reversed(lines)]


def _fitting(
    exchanges: Sequence[Exchange], most_chars: int
) -> list[tuple[Exchange, list[ModelMessage]]]:
    """Keep what people said before what tools returned, and the latest turn whole in any case."""
    chosen: list[tuple[Exchange, list[ModelMessage], list[ModelMessage]]] = []
    latest = next((each for each in reversed(exchanges) if each.reply is not None), None)
    for exchange in reversed(exchanges):
        whole = _messages_of(exchange)
        short = [_shortened(message) for message in whole]
        if chosen and length(short) > most_chars and exchange is not latest:
            break
        most_chars -= length(short)
        chosen.append((exchange, whole, short))
    kept = []
    for exchange, whole, short in chosen:
        most_chars -= length(whole) - length(short)
        kept.append((exchange, whole if most_chars >= 0 or exchange is latest else short))
    return kept[::-1]


def _shortened(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelRequest):
        return message
    return replace(message, parts=[_shortened_part(part) for part in message.parts])


def _shortened_part(part: Any) -> Any:
    result = part.content if isinstance(part, ToolReturnPart) else None
    if isinstance(result, str) and len(result) > _OLD_RESULT_CHARS + len(_SHORTENED):
        return replace(part, content=result[:_OLD_RESULT_CHARS] + _SHORTENED)
    return part


def _line(author: str, text: str, images: tuple[bytes, ...] = ()) -> ModelMessage:
    """All who write for the business are one voice, to the model as to the customer."""
    if author == "customer":
        shown = [BinaryContent(image, media_type="image/jpeg") for image in images]
        return ModelRequest([UserPromptPart([text, *shown] if shown else text)])
    return ModelResponse([TextPart(text)])


def _messages_of(exchange: Exchange) -> list[ModelMessage]:
    lines = [_line(*said) for said in exchange.said]
    if exchange.reply is None:
        return lines
    # What a process sent during the turn goes last, since reasoning must open its response.
    asked = [line for line in lines if isinstance(line, ModelRequest)]
    sent = [line for line in lines if isinstance(line, ModelResponse)]
    turn = traces.load(exchange.trace, exchange.reply)
    return [*asked, *(_without_reply(turn) if exchange.withheld else turn), *sent]


def _without_reply(turn: list[ModelMessage]) -> list[ModelMessage]:
    calls = [
        replace(each, parts=[part for part in each.parts if not isinstance(part, TextPart)])
        if isinstance(each, ModelResponse)
        else each
        for each in turn[:-1]
    ]
    return [*calls, _line("agent", _NOT_SENT)]


def _from_customer(message: ModelMessage) -> Said | None:
    first = message.parts[0] if message.parts else None
    if not isinstance(first, UserPromptPart):
        return None
    text, *rest = [first.content] if isinstance(first.content, str) else first.content
    images = tuple(each.data for each in rest if isinstance(each, BinaryContent))
    return Said("customer", str(text), images)


def _append(messages: list[ModelMessage], new: list[ModelMessage]) -> int:
    """Add messages, joining any that one side wrote in a row. Return where the first one is."""
    if not messages and isinstance(new[0], ModelResponse):
        messages.append(_line("customer", _OPENING))
    places = []
    for message in new:
        before = messages[-1] if messages else None
        if isinstance(before, ModelResponse) and isinstance(message, ModelResponse):
            messages[-1] = replace(before, parts=[*before.parts, *message.parts])
        elif before and (first := _from_customer(before)) and (second := _from_customer(message)):
            text = first.text + SEPARATOR + second.text
            messages[-1] = _line("customer", text, first.images + second.images)
        else:
            messages.append(message)
        places.append(len(messages) - 1)
    return places[0]
