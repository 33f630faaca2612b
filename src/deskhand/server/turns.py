"""The turns that HTTP requests have begun. One goes on when its caller hangs up."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from starlette.responses import StreamingResponse

from deskhand import limits
from deskhand.agents import Event, OnEvent, Reply
from deskhand.errors import DeskhandError, RateLimited, TimedOut

log = logging.getLogger(__name__)

Chat = Callable[[OnEvent | None], Awaitable[Reply]]
Happening = Event | Reply | DeskhandError


class Turns:
    def __init__(self, on_reply: Callable[[Reply], None]) -> None:
        self.in_flight: set[asyncio.Task[Reply]] = set()
        self._on_reply = on_reply

    def _begin(self, chat: Chat, on_event: OnEvent | None) -> asyncio.Task[Reply]:
        if len(self.in_flight) >= limits.TURNS_IN_FLIGHT:
            raise RateLimited("This server has all the turns that it can take. Try again.", 1)

        async def take() -> Reply:
            self._on_reply(reply := await chat(on_event))
            return reply

        self.in_flight.add(task := asyncio.create_task(take()))
        task.add_done_callback(self.in_flight.discard)
        return task

    async def take(self, chat: Chat) -> Reply:
        await asyncio.wait([task := self._begin(chat, None)])
        return _reply_of(task)

    async def stream(self, chat: Chat) -> AsyncIterator[Happening]:
        """The events, and last the reply. What is refused before the first event is raised."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        task = self._begin(chat, queue.put_nowait)
        task.add_done_callback(lambda _: queue.put_nowait(None))
        if (first := await queue.get()) is None:
            _reply_of(task)

        async def rest(event: Event | None) -> AsyncIterator[Happening]:
            while event is not None:
                yield event
                event = await queue.get()
            try:
                yield _reply_of(task)
            except DeskhandError as error:
                log.warning("A streamed turn was cut short. %s", error.message)
                yield error

        return rest(first)

    async def finish(self, seconds: float) -> None:
        if self.in_flight:
            _, unfinished = await asyncio.wait(self.in_flight, timeout=seconds)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)


def _reply_of(task: asyncio.Task[Reply]) -> Reply:
    if task.cancelled():
        raise TimedOut(
            "The server stopped before the turn ended, and its tools may have acted. "
            "A message that had an Idempotency-Key is safe to send again."
        )
    return task.result()


def event_stream(events: AsyncIterator[bytes]) -> StreamingResponse:
    # The second header stops nginx from holding the events back.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, media_type="text/event-stream", headers=headers)
