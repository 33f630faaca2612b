"""The two prompts. Each only grows at its end, so that llama.cpp reuses what it has read."""

import json
from typing import Any

from deskhand.models.local.actions import ANSWER, CHAT, Action, Menu
from deskhand.models.local.mentions import identifiers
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
    """The prompt for the next step, with one line an action."""
    lines = [_line(action) for action in menu.actions if action.listed]
    if may_reply:
        lines.append(_json({"name": CHAT, "description": "Greet, thank or chat."}))
    system = _CHOOSING.format(background=menu.background, tools=",\n".join(lines))
    messages = [_message("system", system)]
    for turn in turns:
        named = ", ".join(f"{kind}: {text}" for text, kind in identifiers(turn.message).items())
        messages.append(_message("user", turn.message + (f"\n({named:.200})" if named else "")))
        for call in turn.calls:
            # A page is read in full for the reply. Twice would double the wait.
            shown = call.result[: 80 if "url" in call.arguments else _RESULT_PREVIEW_CHARS]
            advice = f'\nIf that is all, call "{ANSWER}".' if may_reply else ""
            messages.append(_message("assistant", _json(as_step(call, menu.actions))))
            messages.append(_message("user", f"Result: {shown}{advice}"))
        if turn is not turns[-1]:
            step = {"name": ANSWER if turn.calls else CHAT, "text": turn.reply[:200]}
            messages.append(_message("assistant", _json(step)))
    return messages


def replying(instructions: str, turns: list[Turn], lacking: Action | None) -> list[Message]:
    """The prompt for words, which has results but no tools: it would recite how they are used."""
    messages = [_message("system", instructions)] if instructions else []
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
    *earlier, last = turn.calls
    if (verdict := _verdict(last)) is None:
        facts = "\n".join(map(_fact, turn.calls))
        return f"Facts:\n{facts}\n\nCustomer: {turn.message}\n\n{_FROM_FACTS}"
    # Said anywhere but last, a verdict is often turned into its opposite.
    facts = "".join(f"{_fact(call)}\n" for call in earlier)
    language = "" if turn.message.isascii() else " in their language"
    return f"{facts}Customer: {turn.message}\n\nTell the customer{language}: {verdict}"


def _verdict(call: Call) -> str | None:
    """A yes or a no from a tool, in words: small models misread `false`."""
    key = call.arguments.get("key")
    match _parsed(call):
        case {"error": {"code": "unknown_key"}}:
            return f"Sorry, {key} is not valid."
        case {"error": {"message": message}}:
            return f"Sorry, that did not work. {message}"
        case {"found": False}:
            return f"Sorry, I could not find {key} in {call.arguments.get('collection')}."
        case {"claimed": True}:
            return f"{key} has been successfully applied."
        case {"claimed": False}:
            return f"Sorry, {key} has already been used, so it cannot be used again."
        case {"saved": True}:
            return "Thank you, I have saved your details."
    return None


def _fact(call: Call) -> str:
    key, collection = call.arguments.get("key"), call.arguments.get("collection")
    match _parsed(call):
        case {"found": True, "value": value}:
            return f"Found {key} in {collection}. {_in_words(value)}."
        case {"keys": list(keys), "truncated": False}:
            return f"The {collection} found: {', '.join(map(str, keys)) or 'none'}."
    if "url" in call.arguments:
        return _verdict(call) or call.result
    return _verdict(call) or f"{call.name}({_json(call.arguments)}) gave: {call.result}"


def _parsed(call: Call) -> Any:
    try:
        return json.loads(call.result)
    except ValueError:
        return None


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
