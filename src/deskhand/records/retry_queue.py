"""Transactions of one process that lost over the same thing try again one at a time, in order."""

import asyncio
from collections.abc import Hashable
from weakref import WeakValueDictionary

Queues = WeakValueDictionary[Hashable, asyncio.Lock]


class RetrySlot:
    """A transaction's right to retry. It lapses, so code that hangs holds nobody up for long."""

    def __init__(self, queues: Queues) -> None:
        self._queues = queues
        self._held: tuple[asyncio.Lock, asyncio.TimerHandle] | None = None

    async def hold(self, subject: Hashable, seconds: float) -> None:
        """Wait for a slot, or prolong the one that is held."""
        if self._held:
            queue, lapse = self._held
            lapse.cancel()
        else:
            queue = self._queues.setdefault(subject, asyncio.Lock())
            await queue.acquire()
        self._held = queue, asyncio.get_running_loop().call_later(seconds, self.end)

    def end(self) -> None:
        if self._held:
            (queue, lapse), self._held = self._held, None
            lapse.cancel()
            queue.release()
