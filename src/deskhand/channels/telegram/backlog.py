"""Stores polled updates: each chat's in order, and none behind another chat's download."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from deskhand import limits
from deskhand.background import stop
from deskhand.channels.telegram.updates import Update, parse

# This spaces the polls while a file is on its way, since Telegram answers each of them at once.
_WAIT_SECONDS = 1


class _Storing(NamedTuple):
    chat: int | None
    task: asyncio.Task[None]


class Backlog:
    """Telegram repeats an update until an offset confirms it, so none is lost with this process."""

    def __init__(self, store: Callable[[Update], Awaitable[None]]) -> None:
        self._store = store
        self._slots = asyncio.Semaphore(limits.TELEGRAM_CHATS_AT_ONCE)
        self._by_id: dict[int, _Storing] = {}

    async def take(self, polled: list[Any]) -> int:
        """Start storing the new updates, and return an offset that confirms only stored ones."""
        for update in filter(None, map(parse, polled)):
            if update.update_id not in self._by_id:
                self._start(update)
        if tasks := [each.task for each in self._by_id.values()]:
            await asyncio.wait(tasks, timeout=_WAIT_SECONDS)
        if failures := [error for task in tasks if task.done() and (error := task.exception())]:
            await asyncio.gather(*tasks, return_exceptions=True)
            self._by_id.clear()
            raise failures[0]
        unstored = (id for id, each in self._by_id.items() if not each.task.done())
        offset: int = min(unstored, default=polled[-1]["update_id"] + 1)
        self._by_id = {id: each for id, each in self._by_id.items() if id >= offset}
        return offset

    async def close(self) -> None:
        await stop(*(each.task for each in self._by_id.values()))

    def _start(self, update: Update) -> None:
        earlier = [each.task for each in self._by_id.values() if each.chat == update.chat]

        async def store() -> None:
            # If the chat's last update fails, so does this one, and they come again in order.
            if earlier:
                await earlier[-1]
            async with self._slots:
                await self._store(update)

        self._by_id[update.update_id] = _Storing(update.chat, asyncio.create_task(store()))
