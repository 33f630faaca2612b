"""Bounds the fetches that one process has in flight, and so the bytes that they hold.

A fetch takes a slot before it starts, and a second, scarcer one before it reads past
`SMALL_FETCH_BYTES`. The second covers all the rest of the fetch, so its holder never waits for
another slot, and no two fetches can wait for each other.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Hashable
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Self

from deskhand import limits
from deskhand.errors import TimedOut


class Slots:
    """A semaphore that is fair to its owners, and works across threads and event loops.

    An owner holds at most `per_owner` slots. The last quarter goes only to owners that hold none.
    """

    def __init__(self, total: int, per_owner: int) -> None:
        self._total = total
        self._per_owner = per_owner
        self._lock = threading.Lock()
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[Future[None], Hashable] = {}

    async def acquire(self, owner: Hashable) -> ExitStack:
        """Wait for a slot. Closing the result frees it."""
        granted: Future[None] = Future()
        # A running future cannot be cancelled, so only the lock decides who has a slot.
        granted.set_running_or_notify_cancel()
        with self._lock:
            if self._has_room(owner):
                self._held[owner] += 1
                granted.set_result(None)
            else:
                self._waiting[granted] = owner
        with ExitStack() as slot:
            slot.callback(self._release, granted, owner)
            if not granted.done():
                await asyncio.wrap_future(granted)
            return slot.pop_all()

    def _has_room(self, owner: Hashable) -> bool:
        held, used = self._held[owner], self._held.total()
        return held < self._per_owner and used < self._total - (self._total // 4 if held else 0)

    def _release(self, granted: Future[None], owner: Hashable) -> None:
        with self._lock:
            if not granted.done():
                del self._waiting[granted]
                return
            self._held -= Counter([owner])
            # The free slot goes to the owner that holds fewest, then to the earliest.
            for waiter, next_owner in sorted(self._waiting.items(), key=lambda w: self._held[w[1]]):
                if not self._has_room(next_owner):
                    break
                del self._waiting[waiter]
                self._held[next_owner] += 1
                waiter.set_result(None)


_fetches = Slots(limits.FETCHES_AT_ONCE, limits.FETCHES_PER_CONVERSATION)
_large_fetches = Slots(limits.LARGE_FETCHES_AT_ONCE, limits.LARGE_FETCHES_PER_CONVERSATION)


class FetchPermit(ExitStack):
    """Holds the slots of one fetch until it is closed. The owner is a conversation, or a host."""

    def __init__(self, owner: Hashable) -> None:
        super().__init__()
        self._owner = owner
        self._has_large_slot = False
        self.has_large_body = False

    async def acquire(self) -> Self:
        await self._take(_fetches)
        return self

    async def allow(self, size: int) -> None:
        """Return once the fetch may hold this many bytes."""
        if size > limits.SMALL_FETCH_BYTES and not self._has_large_slot:
            self.has_large_body = True
            await self._take(_large_fetches)
            self._has_large_slot = True

    async def _take(self, slots: Slots) -> None:
        try:
            async with asyncio.timeout(limits.FETCH_WAIT_SECONDS):
                self.enter_context(await slots.acquire(self._owner))
        except TimeoutError:
            raise TimedOut(
                "Too many pages are being read at once. Ask for fewer, or try again later."
            ) from None
