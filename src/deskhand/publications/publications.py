"""Publishing and rolling back.

Both take the lock of the project's records, so each change to a record falls wholly under one
publication's rules and triggers, or wholly under the next one's.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.config.data import DataSettings
from deskhand.config.definition import Definition
from deskhand.db import Row
from deskhand.errors import NotFound
from deskhand.records import Store, events, upkeep
from deskhand.records.ledger import Ledger
from deskhand.records.results import moment

_SELECT = "SELECT number, snapshot, note, author, published_at, live FROM publications"


@dataclass(frozen=True)
class Publication:
    number: int
    snapshot: str
    note: str
    author: str | None
    published_at: datetime
    live: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "live": self.live,
            "published_at": self.published_at.isoformat(),
            "author": self.author,
            "note": self.note,
        }


def _publication(row: Row) -> Publication:
    return Publication(row[0], row[1], row[2], row[3], moment(row[4]), bool(row[5]))


class Publications:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _where(self, condition: str, *parameters: object) -> list[Publication]:
        sql = f"{_SELECT} WHERE project = ? AND {condition} ORDER BY number DESC"
        found = await self._store.database.fetch(sql, self._store.project, *parameters)
        return [_publication(row) for row in found]

    async def all(self) -> list[Publication]:
        """Newest first."""
        return await self._where("true")

    async def live(self) -> Publication | None:
        return next(iter(await self._where("live")), None)

    async def get(self, number: int) -> Publication:
        known = await self.all()
        if found := next((each for each in known if each.number == number), None):
            return found
        choices = f"They go from 1 to {len(known)}." if known else "Nothing is published yet."
        raise NotFound(f"There is no publication {number}. {choices}")

    async def add(
        self, snapshot: str, definition: Definition, note: str, author: str | None, only_first: bool
    ) -> Publication:
        """With `only_first`, servers that start together publish once between them."""
        store = self._store
        async with store.locked() as ledger:
            number = await _count(ledger) + 1
            if only_first and number > 1:
                return await self.get(1)
            await upkeep.save_settings(ledger, store.database, definition.settings.data)
            await ledger.transaction.execute(
                "INSERT INTO publications (project, number, snapshot, note, author, published_at,"
                " live) VALUES (?, ?, ?, ?, ?, ?, false)",
                *(store.project, number, snapshot, note, author, ledger.now),
            )
            await _make_live(ledger, number, snapshot, definition)
        store.forget_settings()
        return Publication(number, snapshot, note, author, moment(ledger.now), live=True)

    async def make_live(self, publication: Publication, definition: Definition) -> None:
        """The `data:` section stays as it is, since all publications share the records."""
        async with self._store.locked() as ledger:
            await _make_live(ledger, publication.number, publication.snapshot, definition)

    async def follow_data(self, draft: DataSettings) -> bool:
        """Adopt the draft's `data:` section if nothing is published. Says whether they agree."""
        store = self._store
        if await store.settings() == draft:
            return True
        async with store.locked() as ledger:
            if await _count(ledger):
                return False
            await upkeep.save_settings(ledger, store.database, draft)
        store.forget_settings()
        return True

    async def follow_triggers(self, snapshot: str, draft: Definition) -> None:
        """Watch for the draft's record triggers, if nothing is published."""
        async with self._store.locked() as ledger:
            if not await _count(ledger):
                await _watch(ledger, snapshot, draft)


async def _count(ledger: Ledger) -> int:
    sql = "SELECT count(*) FROM publications WHERE project = ?"
    return int((await ledger.transaction.execute(sql, ledger.project))[0][0])


async def _make_live(ledger: Ledger, number: int, snapshot: str, definition: Definition) -> None:
    await ledger.transaction.execute(
        "UPDATE publications SET live = (number = ?) WHERE project = ? AND (live OR number = ?)",
        *(number, ledger.project, number),
    )
    await _watch(ledger, snapshot, definition)


async def _watch(ledger: Ledger, snapshot: str, definition: Definition) -> None:
    watched: events.Watched = {}
    for process in definition.processes.values():
        if trigger := process.trigger.record:
            watched.setdefault(trigger.collection, []).extend(trigger.on)
    await events.watch(ledger.transaction, ledger.project, snapshot, watched)
