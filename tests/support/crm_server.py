"""An MCP server on the official SDK: on stdio, or over HTTP on the socket that it is given."""

import asyncio
import os
import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path

# With -P, this folder's site.py and others do not hide the standard library's.
STDIO = {"command": sys.executable, "args": ["-P", __file__]}
TOKEN = "crm-token-123"


@contextmanager
def over_http(port=0, **env):
    """Yield the port. Requests wait on the open socket until the server has started."""
    # Run as a program, this file cannot import the others.
    from tests.support.forking import Forked

    with socket.create_server(("127.0.0.1", port)) as listener:
        port = listener.getsockname()[1]
        process = Forked([__file__, "http"], stdin=listener, env=os.environ | env)
    with process:
        with socket.create_connection(("127.0.0.1", port)) as probe:
            probe.sendall(b"GET / HTTP/1.0\r\n\r\n")
            probe.recv(1)
        yield port


def _server():
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import CallToolResult, TextContent

    instructions = os.environ.get("INSTRUCTIONS", "Find a person before anything else.")
    server = MCPServer("crm", instructions=instructions, log_level="ERROR")
    label = os.environ.get("LABEL", "crm")

    @server.tool()
    def find(name: str) -> str:
        """Find a person."""
        if not name:
            raise ToolError(f"A name is needed, {label}.")
        return f"{label} knows {name}"

    @server.tool()
    def datastore_get(key: str) -> str:
        return f"{label} has {key}"

    @server.tool()
    def about() -> dict:
        return {"pid": os.getpid(), "folder": str(Path.cwd()), "env": dict(os.environ)}

    @server.tool()
    def apps() -> CallToolResult:
        content = [TextContent(type="text", text="Found 1 app.")]
        return CallToolResult(content=content, structured_content={"apps": ["Чай"]})

    @server.tool(structured_output=False)
    def photo() -> Image:
        return Image(data=b"\0" * 100, format="png")

    @server.tool()
    async def block(seconds: float) -> str:
        await asyncio.sleep(0.05)
        time.sleep(seconds)
        return "done"

    @server.tool()
    def crash() -> str:
        os._exit(1)

    return server


def _serve_http():
    import uvicorn
    from starlette.responses import Response

    app = _server().streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", [])
        answer = app if allowed or scope["type"] != "http" else Response(status_code=401)
        await answer(scope, receive, send)

    config = uvicorn.Config(guarded, log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=sys.stdin.fileno())])


if __name__ == "__main__":
    _serve_http() if sys.argv[1:] else _server().run()
