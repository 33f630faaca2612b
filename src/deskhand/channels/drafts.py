"""Replies that this process is writing, for those who wait for them."""

import asyncio
import contextlib
from weakref import WeakValueDictionary


class Draft:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._changed = asyncio.Event()

    def write(self, piece: str) -> None:
        self.pieces.append(piece)
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    @property
    def next_change(self) -> asyncio.Event:
        return self._changed


class Drafts:
    """Each lasts while its writer or a reader holds it."""

    def __init__(self) -> None:
        self._held: WeakValueDictionary[str, Draft] = WeakValueDictionary()

    def of(self, id: str) -> Draft:
        return self._held.setdefault(id, Draft())


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
