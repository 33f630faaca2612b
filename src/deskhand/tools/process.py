"""A process as a tool."""

from collections.abc import Awaitable, Callable
from typing import Any

from deskhand import limits
from deskhand.config.process import ProcessSettings
from deskhand.tools.tool import Tool

# The run gets the usual time. The rest is for starting it, and for saying that it goes on.
_SECONDS = limits.TOOL_SECONDS + 15


def process_tool(
    name: str,
    process: ProcessSettings,
    run: Callable[[dict[str, Any], str | None], Awaitable[Any]],
) -> Tool:
    schema = process.input or {}
    # A model can fill in only what is listed as a property.
    properties = {field: {} for field in schema.get("required", [])} | schema.get("properties", {})
    return Tool(
        name,
        process.description or f"Run the process {name}.",
        {**schema, "type": "object", "properties": properties},
        run,
        writes=True,
        timeout_seconds=_SECONDS,
    )
