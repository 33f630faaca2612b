"""Calls that arrive together share one piece of work."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[T]] = {}

    def is_running(self, key: Hashable) -> bool:
        return key in self._running and not self._running[key].done()

    async def share(
        self,
        key: Hashable,
        work: Callable[[], Coroutine[Any, Any, T]],
        resources: ExitStack | None = None,
    ) -> T:
        """Start the work or join it. It goes on if a caller is cancelled, since others may wait.

        `resources` are closed when the work that this call starts ends, or at once if it joins.
        """
        if not self.is_running(key):
            task = self._running[key] = asyncio.create_task(work())
            task.add_done_callback(lambda done: self._forget(key, done))
            if resources:
                task.add_done_callback(lambda _: resources.close())
        elif resources:
            resources.close()
        return await asyncio.shield(self._running[key])

    def _forget(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if self._running.get(key) is task:
            del self._running[key]
        if not task.cancelled():
            task.exception()  # Otherwise asyncio logs a failure that no caller stayed for.

    async def close(self) -> None:
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
