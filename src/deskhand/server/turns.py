"""The turns that HTTP requests have begun. One goes on when its caller hangs up."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from operator import countOf
from typing import Any

from deskhand import limits
from deskhand.agents import Event, OnEvent, Reply, TextDelta, TextReset
from deskhand.errors import DeskhandError, RateLimited, TimedOut

log = logging.getLogger(__name__)

Chat = Callable[[OnEvent | None], Coroutine[Any, Any, Reply]]
Happening = Event | Reply | DeskhandError


class Turns:
    def __init__(self) -> None:
        self.in_flight: dict[asyncio.Task[Reply], str | None] = {}
        """Each turn is kept with its customer, or with its conversation if it has none."""

    def _begin(
        self, chat: Chat, on_event: OnEvent | None, whose: str | None
    ) -> asyncio.Task[Reply]:
        if len(self.in_flight) >= limits.TURNS_IN_FLIGHT:
            raise RateLimited("This server has all the turns that it can take. Try again.", 1)
        if whose and countOf(self.in_flight.values(), whose) >= limits.CUSTOMER_TURNS_IN_FLIGHT:
            raise RateLimited(
                f"This customer has {limits.CUSTOMER_TURNS_IN_FLIGHT} messages waiting already. "
                "Send the next one when they have been answered.",
                1,
            )
        self.in_flight[task := asyncio.create_task(chat(on_event))] = whose
        task.add_done_callback(self.in_flight.pop)
        return task

    async def take(self, chat: Chat, whose: str | None = None) -> Reply:
        await asyncio.wait([task := self._begin(chat, None, whose)])
        return _reply_of(task)

    async def stream(self, chat: Chat, whose: str | None = None) -> AsyncIterator[Happening]:
        """Return the events, and last the reply. A refusal before the first event is raised."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        task = self._begin(chat, queue.put_nowait, whose)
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


async def without_void_text(happenings: AsyncIterator[Happening]) -> AsyncIterator[Happening]:
    """Hold each response's text back until it is known to be whole."""
    held: list[TextDelta] = []
    async for each in happenings:
        if isinstance(each, TextReset):
            held.clear()
        elif isinstance(each, TextDelta):
            held.append(each)
        else:
            for happening in (*held, each):
                yield happening
            held.clear()


def _reply_of(task: asyncio.Task[Reply]) -> Reply:
    if task.cancelled():
        raise TimedOut(
            "The server stopped before the turn ended, and its tools may have acted. "
            "A message that had an Idempotency-Key is safe to send again."
        )
    return task.result()
