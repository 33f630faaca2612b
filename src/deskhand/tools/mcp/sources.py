"""Turns what the servers list into tools."""

import asyncio
import importlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from deskhand import limits
from deskhand.config.arguments import encoded_arguments
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer
from deskhand.errors import NotFound, ToolFailed, suggestion
from deskhand.tools.mcp.results import text_of
from deskhand.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from deskhand.tools.mcp.client import McpClient

log = logging.getLogger(__name__)

_ERROR_CHARS = 2000


class ToolSource(Protocol):
    async def tools(self, server: str) -> list[Tool]: ...


class McpSources:
    """Each server is connected to when its tools are first wanted, and stays connected."""

    def __init__(
        self, servers: Mapping[str, McpServer], environment: Environment, folder: Path
    ) -> None:
        self._servers = servers
        self._environment = environment
        self._folder = folder
        self._clients: dict[str, McpClient] = {}

    async def tools(self, server: str) -> list[Tool]:
        """Return a server's tools under its own names, or none, with a warning, if it is down."""
        client = await self._client(server)
        try:
            listed = await client.list_tools()
        except ToolFailed as error:
            log.warning("%s The agent goes on without its tools.", error.message)
            return []
        guidance = self._guidance(server, client.instructions)
        # A server may list in any order, and a provider's cache needs the same bytes each turn.
        listed = sorted(listed, key=lambda each: each.name)
        return [self._tool(client, each, guidance) for each in listed]

    def _guidance(self, server: str, instructions: str) -> str:
        said = self._environment.without_secrets(instructions).strip()
        if len(said) > limits.MCP_INSTRUCTIONS_CHARS:
            said = f"{said[: limits.MCP_INSTRUCTIONS_CHARS]} [The rest is cut.]"
        return said and f"The server {server} says this about its own tools: {said}"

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

    def _tool(self, client: "McpClient", listed: "types.Tool", guidance: str) -> Tool:
        async def run(arguments: dict[str, Any], call_id: str | None) -> str:
            # What the SDK cannot write would cost every conversation the connection.
            encoded_arguments(arguments)
            result = await client.call_tool(listed.name, arguments)
            text = text_of(result)
            if result.is_error:
                said = self._environment.without_secrets(text)[:_ERROR_CHARS]
                raise ToolFailed(said or f"{listed.name} failed, and gave no reason.")
            return text or "The call succeeded, and returned nothing."

        return Tool(
            listed.name,
            (listed.description or listed.title or listed.name)[: limits.MCP_DESCRIPTION_CHARS],
            # Some providers refuse an object with no `properties`.
            {"type": "object", "properties": {}, **listed.input_schema},
            run,
            writes=not (listed.annotations and listed.annotations.read_only_hint),
            guidance=guidance,
        )
