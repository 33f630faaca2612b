"""`deskhand serve` on loopback, in the test's own process and event loop."""

import asyncio
from contextlib import asynccontextmanager

import httpx2

from deskhand.background import stop
from deskhand.server.serve import listen, serve


@asynccontextmanager
async def serving(project):
    """Give a client of the server, with an admin's token."""
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    token, _ = await project.tokens.create("admin")
    server = asyncio.create_task(serve(project, listener))
    headers = {"Authorization": f"Bearer {token}"}
    try:
        async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=60) as client:
            yield client
    finally:
        await stop(server)
