"""What a tool of an MCP server answered, as text for a model."""

import json
from typing import TYPE_CHECKING, Any

from deskhand import limits

if TYPE_CHECKING:
    from mcp import types


def text_of(result: "types.CallToolResult") -> str:
    """Return the content, and after it the structured content unless that only repeats it."""
    parts, structured = [_text_of_part(part) for part in result.content], result.structured_content
    text, most = "\n".join(parts), limits.MCP_RESULT_CHARS
    if structured is None or _repeats(structured, parts):
        return _cut(text, most)
    data = json.dumps(structured, ensure_ascii=False)
    # Neither may crowd the other out, so each has half the room, and what the other leaves.
    text_room = max(most // 2, most - len(data))
    data_room = most - min(len(text), text_room)
    return "\n".join(filter(None, [_cut(text, text_room), _cut(data, data_room)]))


def _repeats(structured: Any, parts: list[str]) -> bool:
    values = [_parsed(part) for part in parts]
    # The official SDK wraps what is not an object, and gives each item of a list as a part.
    wrapped = [{"result": each} for each in (*parts, *values, parts, values)]
    return bool(parts) and structured in (*values, *wrapped)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _text_of_part(part: "types.ContentBlock") -> str:
    if part.type == "text":
        return part.text
    if part.type == "resource_link":
        return f"{part.name}: {part.uri}"
    if part.type == "resource":
        return getattr(part.resource, "text", f"[The file {part.resource.uri} is not text.]")
    return f"[The {part.type} is left out, since only text is passed on.]"


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return (
        f"{text[:most]}\n[Cut after {most:,} of {len(text):,} characters. "
        "Ask for less to see the rest.]"
    )
