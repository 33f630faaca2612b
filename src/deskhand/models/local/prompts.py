"""The two prompts. Each only grows at its end, so that llama.cpp reuses what it has read."""

import json
from collections.abc import Sequence
from typing import Any

from deskhand.models.local.actions import ANSWER, CHAT, Action, Menu
from deskhand.models.local.mentions import identifiers
from deskhand.models.local.pages import worth_showing
from deskhand.models.local.steps import as_step
from deskhand.models.local.transcript import Call, Turn

Message = dict[str, str]

_CHOOSING = """\
You are an expert in calling functions. Pick the function that serves the customer's message. \
Copy numbers and codes exactly.
{background}

You have access to the following tools:
<tools>[{tools}]</tools>

The output MUST follow this format:
{{"name": "function_name", "arguments": {{}}}}"""
_FROM_FACTS = "Reply to the customer in one sentence that states the facts."
_ASK = "They have not given the detail that the rule needs. Ask them for it in one short question."
_RESULT_PREVIEW_CHARS = 300


def choosing(menu: Menu, turns: list[Turn], *, may_reply: bool) -> list[Message]:
    """Return the prompt that chooses the next step, with a line for each action."""
    lines = [_line(action) for action in menu.actions if action.listed]
    if may_reply:
        lines.append(_json({"name": CHAT, "description": "Greet, thank or chat."}))
    system = _CHOOSING.format(background=menu.background, tools=",\n".join(lines))
    if menu.remembered:
        system += f"\n\nRemembered facts, by id: {_json(menu.remembered)}"
    messages = [_message("system", system)]
    for turn in turns:
        named = ", ".join(f"{kind}: {text}" for text, kind in identifiers(turn.message).items())
        messages.append(_message("user", turn.message + (f"\n({named:.200})" if named else "")))
        for call in turn.calls:
            # A page is read in full for the reply. Twice would double the wait.
            shown = call.result[: 80 if call.reads else _RESULT_PREVIEW_CHARS]
            advice = f'\nIf that is all, call "{ANSWER}".' if may_reply else ""
            messages.append(_message("assistant", _json(as_step(call, menu.actions))))
            messages.append(_message("user", f"Result: {shown}{advice}"))
        if turn is not turns[-1]:
            step = {"name": ANSWER if turn.calls else CHAT, "text": turn.reply[:200]}
            messages.append(_message("assistant", _json(step)))
    return messages


def replying(
    instructions: str, turns: list[Turn], lacking: Action | None, remembered: Sequence[str] = ()
) -> list[Message]:
    """Return the prompt for a reply. It has no tools, or the model would recite their use."""
    if remembered:
        instructions += f"\nYour notes about this customer: {', '.join(map(_json, remembered))}."
    messages = [_message("system", instructions)] if instructions else []
    if _outcome(turns[-1]):
        # It would echo an earlier turn's yes or no.
        turns = turns[-1:]
    for turn in turns:
        text = turn.message
        if turn.calls:
            text = _with_results(turn)
        elif lacking and turn is turns[-1]:
            text = f"Rule: {lacking.description}\n\nCustomer: {text}\n\n{_ASK}"
        messages.append(_message("user", text))
        if turn is not turns[-1]:
            messages.append(_message("assistant", turn.reply))
    return messages


def _in_words(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{name}: {_in_words(item)}" for name, item in value.items())
    return value if isinstance(value, str) else _json(value)


def _with_results(turn: Turn) -> str:
    calls, outcome = worth_showing(turn), _outcome(turn)
    if not outcome:
        facts = "\n".join(map(_fact, calls))
        return f"Facts:\n{facts}\n\nCustomer: {turn.message}\n\n{_FROM_FACTS}"
    # Said anywhere but last, a verdict is often turned into its opposite.
    facts = "".join(f"{_fact(call)}\n" for call in calls if not _verdict(call))
    language = "" if turn.message.isascii() else " in their language"
    return f"{facts}Customer: {turn.message}\n\nTell the customer{language}: {outcome}"


def _outcome(turn: Turn) -> str:
    """Return what came of the turn's writes or, with none, the verdict of its last call."""
    calls = worth_showing(turn)
    writes = [call for call in calls if "value_json" in call.arguments]
    deciding = [call for call in writes if not call.failed] or calls[-1:]
    return " ".join(dict.fromkeys(filter(None, map(_verdict, deciding))))


def _verdict(call: Call) -> str | None:
    """Put a tool's yes or no in words, since small models misread `false`."""
    key = call.arguments.get("key")
    match call.parsed:
        case {"error": {"code": "unknown_key"}}:
            return f"Sorry, {key} is not valid."
        case {"error": {"message": message}}:
            return f"Sorry, that did not work. {message}"
        case {"found": False} if key is not None:
            return f"Sorry, I could not find {key} in {call.arguments.get('collection')}."
        case {"results": []} if call.reads:
            return "Sorry, I do not have that information."
        case {"claimed": True} if key is not None:
            return f"{key} has been successfully claimed for you."
        case {"claimed": False} if key is not None:
            return f"Sorry, {key} has already been used or taken, so you cannot have it."
        case {"saved": True} if call.name == "memory_save":
            return "Thank you, I will remember that."
        case {"saved": True}:
            return "Thank you, I have saved your details."
        case {"forgotten": True}:
            return "I have forgotten that."
        case {"run": _, "status": _, "message": message}:
            return f"I have passed your request on. {message}"
        case {"message": str(message), **rest} if any(item is False for item in rest.values()):
            return message
    return None


def _fact(call: Call) -> str:
    key, collection = call.arguments.get("key"), call.arguments.get("collection")
    match call.parsed:
        case {"found": True, "value": value}:
            return f"Found {key} in {collection}. {_in_words(value)}."
        case {"keys": list(keys), "truncated": False}:
            return f"The {collection} found: {', '.join(map(str, keys)) or 'none'}."
    if call.reads:
        return _verdict(call) or call.text
    result = call.result if call.parsed is None else _in_words(call.parsed)
    return (
        _verdict(call) or f"The result of {call.name} for {_in_words(call.arguments)} is {result}"
    )


def _line(action: Action) -> str:
    line: dict[str, Any] = {
        "name": action.name,
        "description": action.description.replace('"', "'"),
    }
    if parameters := list(action.parameters["properties"]):
        line["parameters"] = parameters
    return _json(line)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _message(role: str, text: str) -> Message:
    # A page or a customer could otherwise end its own message with the template's `<|im_end|>`.
    return {"role": role, "content": text.replace("<|", "< |")}
