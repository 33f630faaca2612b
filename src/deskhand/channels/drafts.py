"""Replies that this process is writing, for those who wait for them."""

import asyncio
from weakref import WeakValueDictionary


class Draft:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.next_change = asyncio.Event()

    def write(self, piece: str) -> None:
        self.pieces.append(piece)
        self.wake()

    def wake(self) -> None:
        self.next_change.set()
        self.next_change = asyncio.Event()


class Drafts:
    """Each lasts while its writer or a reader holds it."""

    def __init__(self) -> None:
        self._held: WeakValueDictionary[str, Draft] = WeakValueDictionary()

    def of(self, id: str) -> Draft:
        return self._held.setdefault(id, Draft())
