"""An MCP server on the official SDK: on stdio, or over HTTP on the port that it is given."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

STDIO = {"command": sys.executable, "args": [__file__]}
TOKEN = "crm-token-123"


@contextmanager
def over_http(port=0, **env):
    """Gives the port. Requests wait on the open socket until the server has started."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = [sys.executable, __file__, str(descriptor)]
        process = subprocess.Popen(command, pass_fds=[descriptor], env={**os.environ, **env})
    try:
        with socket.create_connection(("127.0.0.1", port)) as probe:
            probe.sendall(b"GET / HTTP/1.0\r\n\r\n")
            probe.recv(1)
        yield port
    finally:
        process.kill()
        process.wait()


def _server():
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("crm", log_level="ERROR")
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


def _serve_http(descriptor):
    import uvicorn
    from starlette.responses import Response

    app = _server().streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", [])
        answer = app if allowed or scope["type"] != "http" else Response(status_code=401)
        await answer(scope, receive, send)

    config = uvicorn.Config(guarded, log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    # This folder holds a site.py and others, which must not hide the standard library's.
    sys.path.pop(0)
    _serve_http(int(sys.argv[1])) if sys.argv[1:] else _server().run()
