"""One connection to an MCP server, over stdio or streamable HTTP.

The SDK's contexts must be left by the task that entered them, so each connection has a task of
its own, which outlives the turn that asked for it.
"""

import asyncio
import contextvars
import logging
import math
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer

log = logging.getLogger(__name__)

# These log whole addresses, and whatever a server sent.
_LIBRARY_LOGS = ("httpx2", "mcp.client.streamable_http", "mcp.client.stdio")
_GOODBYE_SECONDS = 2
_LINE_CHARS = 4096
_NO_HANDSHAKE = (types.UNSUPPORTED_PROTOCOL_VERSION, types.METHOD_NOT_FOUND)


class Connection:
    def __init__(self, server: McpServer, environment: Environment, folder: Path) -> None:
        self.calls = 0
        self.retired = False
        self.refusal = ""
        """This is the HTTP status of the last request, if that was an error."""
        self._server = server
        self._environment = environment
        self._folder = folder
        self._client: Client | None = None
        self._error: Exception = TimeoutError()
        self._last_words: deque[str] = deque(maxlen=1)
        self._settled = asyncio.Event()
        self._unwanted = asyncio.Event()
        # A program may first have to download itself. It gets longer than any turn waits for it.
        wait = limits.MCP_START_WAIT_SECONDS if server.command else limits.MCP_ANSWER_SECONDS
        allowed = limits.MCP_START_SECONDS if server.command else wait
        self._wait_until = anyio.current_time() + wait
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + allowed)
        self._task = asyncio.create_task(self._hold(), context=contextvars.Context())

    @property
    def is_open(self) -> bool:
        return self._client is not None

    @property
    def ended(self) -> bool:
        return self._task.done()

    async def client(self) -> Client:
        if not self._settled.is_set():
            async with asyncio.timeout_at(self._wait_until):
                await self._settled.wait()
        if self._client is None:
            raise self._error
        return self._client

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[Client]:
        self.calls += 1
        try:
            yield await self.client()
        finally:
            self.calls -= 1
            if self.retired:
                self.retire()

    def retire(self) -> None:
        """Take no more work, and end once the calls under way have."""
        self.retired = True
        if not self.calls:
            self._end()

    async def close(self) -> None:
        self.retired = True
        self._end()
        await asyncio.wait([self._task])

    def explain(self, error: BaseException) -> str:
        """Return the cause of a failure in words. They may hold a secret."""
        error = _innermost(error)
        if isinstance(error, TimeoutError):
            cause = "it did not answer in time"
        elif self.refusal:
            cause = f"it answered {self.refusal} ({error}). Check its 'url' and 'headers'"
        elif isinstance(error, OSError) and self._server.command:
            cause = (
                f"cannot start {self._server.command!r}: {error.strerror}. "
                "'command' is the program alone, and the rest goes in 'args'"
            )
        elif isinstance(error.__cause__, httpx2.RequestError):
            cause = f"{error.__cause__ or error}. Check that it is running at its 'url'"
        else:
            cause = str(error) or type(error).__name__
        if self._last_words and (self.retired or not self.is_open):
            cause += f". It last wrote: {self._last_words[0]}"
        return cause

    def _end(self) -> None:
        self._unwanted.set()
        # The scope is used, since Task.cancel() could cut short the stopping of the child.
        grace = _GOODBYE_SECONDS if self.is_open else 0
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + grace)

    async def _hold(self) -> None:
        try:
            with self._scope, self._scrubbed_logs():
                # Programs on early SDKs hang or die at the probe with which "auto" begins.
                if self._server.url or not await self._try_handshake():
                    await self._stay_open("auto")
        except Exception as error:
            self._error = error
        finally:
            self.retired, self._client = True, None
            self._settled.set()

    async def _try_handshake(self) -> bool:
        """Return False for a server that speaks only protocol versions with no handshake."""
        try:
            await self._stay_open("legacy")
        except Exception as error:
            cause = _innermost(error)
            if isinstance(cause, MCPError) and cause.code in _NO_HANDSHAKE and not self.is_open:
                return False
            raise
        return True

    async def _stay_open(self, mode: str) -> None:
        async with AsyncExitStack() as stack:
            self._client = await stack.enter_async_context(await self._new_client(stack, mode))
            if not self._unwanted.is_set():
                self._scope.deadline = math.inf
            self._settled.set()
            await self._unwanted.wait()

    async def _new_client(self, stack: AsyncExitStack, mode: str) -> Client:
        server, fill = self._server, self._environment.fill
        if server.command:
            program = StdioServerParameters(
                command=fill(server.command),
                args=[fill(argument) for argument in server.args],
                env={name: fill(value) for name, value in server.env.items()},
                cwd=self._folder,
            )
            transport = stdio_client(program, stack.enter_context(self._error_output()))
        else:
            http = httpx2.AsyncClient(
                headers=self._headers(),
                timeout=httpx2.Timeout(None, connect=limits.MCP_ANSWER_SECONDS),
                event_hooks={"response": [self._note_status]},
            )
            transport = streamable_http_client(
                fill(server.url or "").strip(),
                http_client=await stack.enter_async_context(http),
                keep_open_on_network_error=True,
            )
        return Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="deskhand", version=version("deskhand")),
            cache=None,
            validate_tool_results=False,
        )

    def _headers(self) -> dict[str, str]:
        headers = {
            name: self._environment.fill(value).strip()
            for name, value in self._server.headers.items()
        }
        for name, value in headers.items():
            # The HTTP client would refuse it too, but would quote the value.
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"its header {name} must be one line of ASCII text")
        return headers

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK reports a 401 as "an error response", without the number."""
        if response.request.method == "POST":
            self.refusal = f"HTTP {response.status_code}" if response.is_error else ""

    @contextmanager
    def _error_output(self) -> Iterator[TextIO]:
        """Take the child's stderr, which may hold a banner, its secrets, or why it stopped."""
        reading, writing = os.pipe()

        def relay() -> None:
            with os.fdopen(reading, encoding="utf-8", errors="replace") as lines:
                while line := lines.readline(_LINE_CHARS):
                    if said := self._environment.without_secrets(line).strip():
                        self._last_words.append(said)
                        log.debug("An MCP server wrote: %s", said)

        threading.Thread(target=relay, name="deskhand-mcp-stderr", daemon=True).start()
        with os.fdopen(writing, "w") as output:
            yield output

    @contextmanager
    def _scrubbed_logs(self) -> Iterator[None]:
        def scrub(record: logging.LogRecord) -> bool:
            record.msg = self._environment.without_secrets(record.getMessage())
            record.args = record.exc_info = None
            return True

        for name in _LIBRARY_LOGS:
            logging.getLogger(name).addFilter(scrub)
        try:
            yield
        finally:
            for name in _LIBRARY_LOGS:
                logging.getLogger(name).removeFilter(scrub)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
