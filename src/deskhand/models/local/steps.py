"""The JSON schema that holds the model to a valid next step, and the reading of its choice."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer
from pydantic_ai.tools import ToolDefinition

from deskhand.models.local.transcript import Call

REPLY = "reply_to_customer"

_URL = re.compile(r"""https?://[^\s<>"'`\\)\]]*[^\s<>"'`\\)\].,;:!?]""")
_URL_CHOICES = 40


def step_schema(tools: Sequence[ToolDefinition], seen: str, *, may_reply: bool) -> dict[str, Any]:
    """`seen` is the text of the conversation: a `url` must be one that came up in it."""
    urls = list(dict.fromkeys(_URL.findall(seen)))
    steps = [_object(name={"const": tool.name}, arguments=_arguments(tool, urls)) for tool in tools]
    return {"anyOf": [*steps, *[_object(name={"const": REPLY})] * may_reply]}


def read_step(text: str, tools: Sequence[ToolDefinition]) -> Call | None:
    """The call that was chosen. None means a reply, as does a call that ran out of tokens."""
    try:
        step = json.loads(text, strict=False)
    except ValueError:
        return None
    for tool in tools:
        if tool.name == step["name"] and "arguments" in step:
            properties = tool.parameters_json_schema.get("properties", {})
            arguments = {
                name: json.dumps(value, ensure_ascii=False)
                if _is_json_text(name, properties.get(name))
                else value
                for name, value in step["arguments"].items()
            }
            return Call(tool.name, arguments)
    return None


def as_shown(arguments: dict[str, Any]) -> dict[str, Any]:
    """An earlier call's arguments, as the model wrote them."""
    shown = dict(arguments)
    for name, value in arguments.items():
        if name.endswith("_json") and isinstance(value, str):
            with suppress(ValueError):
                shown[name] = json.loads(value)
    return shown


def _arguments(tool: ToolDefinition, urls: list[str]) -> dict[str, Any]:
    schema = InlineDefsJsonSchemaTransformer(tool.parameters_json_schema).walk()
    properties = dict(schema.get("properties", {}))
    for name, declared in properties.items():
        if _is_json_text(name, declared):
            # Small models cannot escape JSON inside a string, so they write it bare.
            properties[name] = {}
        elif name == "url" and 0 < len(urls) <= _URL_CHOICES:
            properties[name] = {"enum": urls}
    if "$defs" in schema:  # A recursive schema, whose references would not resolve from here.
        return {"type": "object"}
    return {"additionalProperties": False, **schema, "type": "object", "properties": properties}


def _is_json_text(name: str, declared: Any) -> bool:
    return name.endswith("_json") and isinstance(declared, dict) and declared.get("type") == "string"


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
