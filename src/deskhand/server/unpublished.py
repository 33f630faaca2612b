"""A server whose first publication was refused opens only its console, where that is mended."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from deskhand.errors import NotFound, StorageUnavailable, TimedOut
from deskhand.http.responses import refusal
from deskhand.project import Project
from deskhand.server.console import HOME

_ALWAYS_OPEN = ("/", "/healthz", "/readyz", "/metrics", HOME)
_POLL_SECONDS = 1


class FirstPublication:
    """This keeps a draft from customers until something is published, here or elsewhere."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._exists = False

    async def exists(self) -> bool:
        with suppress(StorageUnavailable, TimedOut):
            self._exists = self._exists or bool(await self._project.publications())
        return self._exists

    async def then(self, job: Callable[[], Awaitable[None]]) -> None:
        while not await self.exists():
            await asyncio.sleep(_POLL_SECONDS)
        await job()

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope["path"]
            if path in _ALWAYS_OPEN or path.startswith(f"{HOME}/") or await self.exists():
                return await app(scope, receive, send)
            error = NotFound("Nothing is published yet. Run 'deskhand publish' first.")
            # Messengers send a webhook again after this status.
            return await refusal(error, path, 503)(scope, receive, send)

        return guarded
