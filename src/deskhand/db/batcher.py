"""A batcher takes whatever is waiting into one call, and never waits for more."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from deskhand.db.lock_wait import LockWait, new_deadline, queued_wait

Item = TypeVar("Item")
Result = TypeVar("Result")

# Callers whose deadlines are this close give up together, which saves a try for each.
_SAME_DEADLINE_SECONDS = 0.05


@dataclass(slots=True)
class _Call(Generic[Item, Result]):
    item: Item
    future: asyncio.Future[Result]
    deadline: float


class Batcher(Generic[Item, Result]):
    """`handle` answers each item with a result or an error. If it raises, the whole batch fails.

    The exception is a batch that never got SQLite's lock. Only the callers whose own wait is over
    fail then, and the others' items are handled again.
    """

    def __init__(
        self,
        handle: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        most: int = 256,
    ) -> None:
        self._handle = handle
        self._most = most
        self._waiting: deque[_Call[Item, Result]] = deque()
        self._worker: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Call(item, future, new_deadline()))
        if self._worker is None or self._worker.done():
            # The worker serves every caller, so it must not carry the first one's context.
            self._worker = asyncio.create_task(self._drain(), context=contextvars.Context())
        return future

    async def idle(self) -> None:
        if self._worker is not None:
            await asyncio.wait([self._worker])

    async def _drain(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(self._most, len(self._waiting)))]
            if batch := [call for call in taken if not call.future.cancelled()]:
                await self._answer(batch)
            # Callers that were just answered get to ask again before the next batch is cut.
            await asyncio.sleep(0)

    async def _answer(self, batch: list[_Call[Item, Result]]) -> None:
        results: Sequence[Result | Exception]
        queued_wait.set(wait := LockWait(batch[0].deadline))
        try:
            results = await self._handle([call.item for call in batch])
        except Exception as error:
            while wait.gave_up and batch[-1].deadline > wait.deadline + _SAME_DEADLINE_SECONDS:
                self._waiting.appendleft(batch.pop())
            results = [error] * len(batch)
        for call, result in zip(batch, results, strict=True):
            if call.future.cancelled():
                continue
            if isinstance(result, Exception):
                call.future.set_exception(result)
            else:
                call.future.set_result(result)
