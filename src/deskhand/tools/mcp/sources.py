"""What the servers list, as tools; and what they answer, as text."""

import asyncio
import importlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deskhand import limits
from deskhand.config.arguments import encoded_arguments
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer
from deskhand.errors import NotFound, ToolFailed, suggestion
from deskhand.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from deskhand.tools.mcp.client import McpClient

log = logging.getLogger(__name__)

_ERROR_CHARS = 2000


class McpSources:
    """Connects to a server when its tools are first wanted, and stays connected."""

    def __init__(
        self, servers: Mapping[str, McpServer], environment: Environment, folder: Path
    ) -> None:
        self._servers = servers
        self._environment = environment
        self._folder = folder
        self._clients: dict[str, McpClient] = {}

    async def tools(self, server: str) -> list[Tool]:
        """Under the names that the server gave them. None, with a warning, if it is down."""
        client = await self._client(server)
        try:
            listed = await client.list_tools()
        except ToolFailed as error:
            log.warning("%s The agent goes on without its tools.", error.message)
            return []
        return [self._tool(client, each) for each in listed]

    async def close(self) -> None:
        clients, self._clients = self._clients, {}
        await asyncio.gather(*(client.close() for client in clients.values()))

    async def _client(self, server: str) -> "McpClient":
        if server not in self._servers:
            raise NotFound(
                f"There is no MCP server {server!r}. {suggestion(server, self._servers)}"
            )
        if server not in self._clients:
            # The SDK takes a second to load, in which other conversations must go on.
            await asyncio.to_thread(importlib.import_module, "deskhand.tools.mcp.client")
            from deskhand.tools.mcp.client import McpClient

            client = McpClient(server, self._servers[server], self._environment, self._folder)
            self._clients.setdefault(server, client)
        return self._clients[server]

    def _tool(self, client: "McpClient", listed: "types.Tool") -> Tool:
        async def run(arguments: dict[str, Any], call_id: str | None) -> str:
            # What the SDK cannot write would cost every conversation the connection.
            encoded_arguments(arguments)
            result = await client.call_tool(listed.name, arguments)
            text = _text_of(result)
            if result.is_error:
                said = self._environment.without_secrets(text)[:_ERROR_CHARS]
                raise ToolFailed(said or f"{listed.name} failed, and gave no reason.")
            return _bounded(text) or "The call succeeded, and returned nothing."

        return Tool(
            listed.name,
            (listed.description or listed.title or listed.name)[: limits.MCP_DESCRIPTION_CHARS],
            # Some providers refuse an object with no `properties`.
            {"type": "object", "properties": {}, **listed.input_schema},
            run,
            writes=not (listed.annotations and listed.annotations.read_only_hint),
        )


def _text_of(result: "types.CallToolResult") -> str:
    if result.structured_content is not None and not result.content:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(_text_of_part, result.content))


def _text_of_part(part: "types.ContentBlock") -> str:
    if part.type == "text":
        return part.text
    if part.type == "resource_link":
        return f"{part.name}: {part.uri}"
    if part.type == "resource":
        return getattr(part.resource, "text", f"[The file {part.resource.uri} is not text.]")
    return f"[The {part.type} is left out, since only text is passed on.]"


def _bounded(text: str) -> str:
    if len(text) <= limits.MCP_RESULT_CHARS:
        return text
    return (
        f"{text[: limits.MCP_RESULT_CHARS]}\n[Cut after {limits.MCP_RESULT_CHARS:,} of "
        f"{len(text):,} characters. Ask for less to see the rest.]"
    )
