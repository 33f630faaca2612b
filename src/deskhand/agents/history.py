"""Chooses how much of a conversation the model is shown, and puts it in the model's form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

from deskhand.agents import traces
from deskhand.agents.exchanges import Exchange
from deskhand.agents.messages import SEPARATOR, whole_characters

# Some chat templates refuse a conversation that the assistant opens.
_OPENING = "(The customer has not written yet.)"


def prompt(
    exchanges: Sequence[Exchange], text: str, most_chars: int
) -> tuple[list[ModelMessage], str]:
    """Return the history and the new text, in which the two sides strictly take turns.

    The history has as many whole exchanges as fit, and the latest turn however long it is.
    """
    kept: list[ModelMessage] = []
    has_turn = False
    for exchange in reversed(exchanges):
        messages = _messages_of(exchange)
        most_chars -= length(messages)
        is_latest_turn = exchange.reply is not None and not has_turn
        if kept and most_chars < 0 and not is_latest_turn:
            break
        kept[:0], has_turn = messages, has_turn or is_latest_turn
    *history, last = _alternating([*kept, _line("customer", text)])
    return history, _customer_text(last) or text


def given(pairs: Sequence[tuple[str, str]], most_chars: int) -> list[ModelMessage]:
    """Return the latest texts of a caller's own history that fit, from one of the user's on."""
    history: list[ModelMessage] = []
    for role, text in reversed(pairs):
        if (most_chars := most_chars - len(text := whole_characters(text))) < 0:
            break
        history.append(_line("customer" if role == "user" else "agent", text))
    while history and isinstance(history[-1], ModelResponse):
        history.pop()
    return history[::-1]


def length(messages: Iterable[ModelMessage]) -> int:
    return sum(
        len(str(getattr(part, "content", None) or getattr(part, "args", "")))
        for message in messages
        for part in message.parts
    )


def _line(author: str, text: str) -> ModelMessage:
    """All who write for the business are one voice, to the model as to the customer."""
    if author == "customer":
        return ModelRequest([UserPromptPart(text)])
    return ModelResponse([TextPart(text)])


def _messages_of(exchange: Exchange) -> list[ModelMessage]:
    lines = [_line(*said) for said in exchange.said]
    if exchange.reply is None:
        return lines
    *calls, reply = traces.load(exchange.trace, exchange.reply)
    # What a process sent during the turn came after the call that started the process.
    asked = [line for line in lines if isinstance(line, ModelRequest)]
    sent = [line for line in lines if isinstance(line, ModelResponse)]
    return [*asked, *calls, *sent, reply]


def _customer_text(message: ModelMessage) -> str | None:
    first = message.parts[0] if message.parts else None
    return str(first.content) if isinstance(first, UserPromptPart) else None


def _alternating(messages: list[ModelMessage]) -> list[ModelMessage]:
    joined = [_line("customer", _OPENING)] if isinstance(messages[0], ModelResponse) else []
    for message in messages:
        before = joined[-1] if joined else None
        if isinstance(before, ModelResponse) and isinstance(message, ModelResponse):
            origin = before if before.model_name else message
            joined[-1] = replace(origin, parts=[*before.parts, *message.parts])
        elif before and (first := _customer_text(before)) and (second := _customer_text(message)):
            joined[-1] = _line("customer", first + SEPARATOR + second)
        else:
            joined.append(message)
    return joined
