"""An agent's tools over MCP's streamable HTTP. It keeps no session, so any replica can answer."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from deskhand.errors import InvalidArguments
from deskhand.http.responses import refusal
from deskhand.project import Project
from deskhand.server.callers import STAFF, customer_for
from deskhand.server.mcp import mcp_server
from deskhand.server.routing import api_router


class _Exchange(Response):
    """Leaves the request, and the answer to it, to the SDK."""

    def __init__(self, manager: StreamableHTTPSessionManager, body: bytes) -> None:
        super().__init__()
        self._manager = manager
        self._unread: list[Message] = [{"type": "http.request", "body": body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def body_first() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async with self._manager.run():
            await self._manager.handle_request(scope, body_first, send)


def _as_sent(header: str) -> str:
    """Undo the reading of headers as Latin-1, which would change a customer's UTF-8 id."""
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        return header


def router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, prefix="/mcp/{project}", tag="MCP", for_customers=True)

    @router.post("/{agent}")
    async def mcp_exchange(
        request: Request,
        agent: str,
        customer: str | None = None,
        x_customer: Annotated[str | None, Header()] = None,
    ) -> Response:
        named = customer or (x_customer and _as_sent(x_customer))
        toolbox = await project.toolbox(agent, customer=customer_for(request, named))
        server = mcp_server(f"{project.name}/{agent}", toolbox)
        manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        # Read here, since the SDK would take a body over the limit for a failure of its own.
        return _Exchange(manager, await request.body())

    @router.api_route("/{agent}", methods=["GET", "DELETE"], include_in_schema=False)
    async def no_session(request: Request) -> Response:
        response = refusal(InvalidArguments("There are no sessions here. Use POST."), "", 405)
        response.headers["Allow"] = "POST"
        return response

    return router
