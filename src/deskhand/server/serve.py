"""Runs a project's HTTP server beside its background work, and stops both in order."""

import asyncio
import contextlib
import gc
import importlib
import logging
import socket
from collections.abc import Callable, Iterator

import uvicorn

from deskhand import limits
from deskhand.db import wal_reset
from deskhand.errors import InvalidArguments
from deskhand.project import Project
from deskhand.server.app import create_app
from deskhand.server.console import HOME, welcome_address
from deskhand.server.unpublished import FirstPublication

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the caller, since Uvicorn would exit before runs were handed over."""
        yield


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InvalidArguments(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def console_link(project: Project, listener: socket.socket, page: str | None = None) -> str:
    """Return the address of the console, or of a page. With no admin yet, it first makes one."""
    url = _url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    link = await project.accounts.first_link()
    return url + (welcome_address(link, page) if link else page or HOME)


async def serve(
    project: Project,
    listener: socket.socket,
    on_ready: Callable[[], None] = lambda: None,
    *,
    await_publication: bool = False,
) -> None:
    """Serve until cancelled. Requests under way are then given time to finish.

    With `await_publication`, only the console is served until something is published.
    """
    await project.definition()
    await project.runs.heartbeat()
    if notice := wal_reset.notice(project.environment.get("DESKHAND_DATABASE_URL", "sqlite")):
        log.warning("%s", notice)
    app, first = create_app(project), FirstPublication(project)
    config = uvicorn.Config(
        first.guard(app) if await_publication else app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=project.environment.get("FORWARDED_ALLOW_IPS") or None,
        timeout_keep_alive=75,
        # A little longer than turns get, so that the caller of one that was cut short is told.
        timeout_graceful_shutdown=limits.SHUTDOWN_SECONDS + 2,
    )
    # Now, and not in the middle of the first turn, when it would stall every other request.
    importlib.import_module("deskhand.agents.turn")
    # All that is loaded by now stays, so the collector need not go through it again.
    gc.freeze()
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    background = [
        asyncio.create_task(first.then(job) if await_publication else job())
        for job in (project.work, project.messaging.work)
    ]
    log.info("Serving %s at %s", project.name, _url_of(listener))
    on_ready()
    try:
        done, _ = await asyncio.wait([serving, *background], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        server.should_exit = True
        for task in background:
            task.cancel()
        finishing = app.state.turns.finish(limits.SHUTDOWN_SECONDS)
        await asyncio.gather(serving, finishing, *background, return_exceptions=True)
        await app.state.turns.finish(0)
