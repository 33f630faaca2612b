"""Takes whatever is waiting into one call, and never waits for more."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """`handle` answers each item with a result or an error. If it raises, the whole batch fails."""

    def __init__(
        self,
        handle: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        most: int = 256,
    ) -> None:
        self._handle = handle
        self._most = most
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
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
            if batch := [(item, future) for item, future in taken if not future.cancelled()]:
                await self._answer(batch)
            # Callers that were just answered get to ask again before the next batch is cut.
            await asyncio.sleep(0)

    async def _answer(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        results: Sequence[Result | Exception]
        try:
            results = await self._handle([item for item, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future), result in zip(batch, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
