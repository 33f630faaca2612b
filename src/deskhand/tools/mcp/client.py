"""One MCP server, reached through a connection that is made again after a failure."""

import asyncio
from pathlib import Path
from typing import Any

from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer
from deskhand.errors import ToolFailed
from deskhand.tools.mcp.connection import Connection

_CAUSE_CHARS = 600


class McpClient:
    """Every failure is a ToolFailed, with no secret in its message."""

    def __init__(
        self, name: str, server: McpServer, environment: Environment, folder: Path
    ) -> None:
        self._name = name
        self._server = server
        self._environment = environment
        self._folder = folder
        self._connections: list[Connection] = []
        """The last is in use. Those before it are still winding down."""
        self._listed: list[types.Tool] = []
        self.instructions = ""
        """The server gave these on the connection that last listed its tools."""
        self._filled_settings = ""
        self._closed = False

    async def list_tools(self) -> list[types.Tool]:
        """Ask every time, which is also how a server that went away is noticed."""
        connection = self._connection()
        was_kept = connection.is_open
        try:
            self._listed = await _list(connection)
            self.instructions = (await connection.client()).instructions or ""
        except Exception as error:
            timed_out = isinstance(error, TimeoutError)
            if timed_out and connection.calls and was_kept:
                # It may do one thing at a time, and is busy with another conversation's call.
                return self._listed
            if connection.is_open:
                connection.retire()
            if was_kept and not timed_out:
                # It may only have been restarted since the turn before.
                return await self.list_tools()
            raise self._failure("is unavailable", connection, error) from None
        return self._listed

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        connection = self._connection()
        was_kept = connection.is_open
        try:
            async with connection.calling() as client:
                return await client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            connection.retire()
            # Only a call that the server turned away unread is safe to send again.
            if was_kept and isinstance(error, SessionNotFoundError):
                return await self.call_tool(name, arguments)
            advice = " The call may have taken effect: check before trying again."
            raise self._failure("was lost", connection, error, advice) from None
        except MCPError as error:
            # After a restart, some servers answer 400 to the session that they no longer know.
            if connection.refusal:
                connection.retire()
            raise self._failure("refused the call", connection, error) from None
        except Exception as error:
            raise self._failure("failed", connection, error) from None

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _connection(self) -> Connection:
        if self._closed:
            raise ToolFailed(f"The connection to the MCP server {self._name!r} has been closed.")
        filled = self._environment.fill_known(self._server.model_dump_json())
        if self._connections and filled != self._filled_settings:
            self._connections[-1].retire()
        self._filled_settings = filled
        if not self._connections or self._connections[-1].retired:
            self._connections = [each for each in self._connections if not each.ended]
            self._connections.append(Connection(self._server, self._environment, self._folder))
        return self._connections[-1]

    def _failure(
        self, what: str, connection: Connection, error: Exception, advice: str = ""
    ) -> ToolFailed:
        cause = self._environment.without_secrets(connection.explain(error))[:_CAUSE_CHARS]
        return ToolFailed(f"The MCP server {self._name!r} {what}: {cause.rstrip('.')}.{advice}")


async def _list(connection: Connection) -> list[types.Tool]:
    client = await connection.client()
    listed: dict[str, types.Tool] = {}
    cursor = None
    async with asyncio.timeout(limits.MCP_ANSWER_SECONDS):
        while True:
            page = await client.list_tools(cursor=cursor)
            listed |= {tool.name: tool for tool in page.tools}
            if len(listed) > limits.MCP_TOOLS:
                raise ValueError(f"it has over {limits.MCP_TOOLS} tools. Have it offer fewer")
            if not (cursor := page.next_cursor):
                return list(listed.values())
