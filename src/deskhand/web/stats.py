"""Counts the reads that each step of the cache has answered, by the day."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from deskhand.errors import DeskhandError

if TYPE_CHECKING:
    from deskhand.db import Database

CacheOutcome = Literal["summary", "page", "fetch"]

_DAY_SECONDS = 86400
_SAVE_AFTER_SECONDS = 5


class CacheStats:
    """Counts in memory and saves a little later, so that a cached read waits for no disk."""

    def __init__(self, database: "Database", project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self._unsaved: Counter[CacheOutcome] = Counter()
        self._saving: asyncio.Task[None] | None = None

    def count(self, step: CacheOutcome) -> None:
        self._unsaved[step] += 1
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._save_later())

    async def of_last(self, days: int) -> Counter[CacheOutcome]:
        found = await self._database.fetch(
            "SELECT step, sum(reads) FROM web_counts WHERE project = ? AND day > ? GROUP BY step",
            *(self._project, self._today() - days),
        )
        return Counter({step: int(reads) for step, reads in found}) + self._unsaved

    async def close(self) -> None:
        if self._saving:
            self._saving.cancel()
            await asyncio.wait([self._saving])
        await self._save()

    def _today(self) -> int:
        return int(self._clock() // _DAY_SECONDS)

    async def _save_later(self) -> None:
        while self._unsaved:
            await asyncio.sleep(_SAVE_AFTER_SECONDS)
            await self._save()

    async def _save(self) -> None:
        unsaved, self._unsaved = self._unsaved, Counter()
        # A figure for a page is not worth a failure.
        with contextlib.suppress(DeskhandError):
            for step, reads in unsaved.items():
                await self._database.execute(
                    "INSERT INTO web_counts (project, day, step, reads) VALUES (?, ?, ?, ?)"
                    " ON CONFLICT (project, day, step)"
                    " DO UPDATE SET reads = web_counts.reads + excluded.reads",
                    *(self._project, self._today(), step, reads),
                )
