"""Publishing and rolling back.

Both take the lock of the project's records, so each change to a record falls wholly under one
publication's rules and triggers, or wholly under the next one's.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from deskhand.config.data import DataSettings
from deskhand.config.definition import Definition
from deskhand.db import Row
from deskhand.errors import NotFound
from deskhand.records import Store, events, upkeep
from deskhand.records.ledger import Ledger
from deskhand.records.results import moment

_SELECT = (
    "SELECT number, snapshot, note, author, published_at, live, replaced, tests FROM publications"
)


@dataclass(frozen=True)
class Publication:
    number: int
    snapshot: str
    note: str
    author: str | None
    published_at: datetime
    live: bool
    replaced: int | None = None
    """This one was live until then. It is None for the first, and where it was not recorded."""
    tests: dict[str, Any] | None = field(default=None, hash=False)
    """It has how many scenarios `passed`, and `skipped`. It is None if there were none."""

    def to_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "live": self.live,
            "published_at": self.published_at.isoformat(),
            "author": self.author,
            "note": self.note,
            "replaced": self.replaced,
            "tests": self.tests,
        }


@dataclass(frozen=True)
class Rollback:
    number: int
    """This publication was made live."""
    replaced: int
    author: str | None
    rolled_back_at: datetime

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"rolled_back_at": self.rolled_back_at.isoformat()}


def _publication(row: Row) -> Publication:
    tests = row[7] and json.loads(row[7])
    return Publication(row[0], row[1], row[2], row[3], moment(row[4]), bool(row[5]), row[6], tests)


class Publications:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _where(self, condition: str, *parameters: object) -> list[Publication]:
        sql = f"{_SELECT} WHERE project = ? AND {condition} ORDER BY number DESC"
        found = await self._store.database.fetch(sql, self._store.project, *parameters)
        return [_publication(row) for row in found]

    async def all(self) -> list[Publication]:
        """List the publications, newest first."""
        return await self._where("true")

    async def live(self) -> Publication | None:
        return next(iter(await self._where("live")), None)

    async def rollbacks(self) -> list[Rollback]:
        """List the rollbacks, newest first."""
        found = await self._store.database.fetch(
            "SELECT number, replaced, author, rolled_back_at FROM rollbacks WHERE project = ?"
            " ORDER BY position DESC",
            self._store.project,
        )
        return [Rollback(row[0], row[1], row[2], moment(row[3])) for row in found]

    async def get(self, number: int) -> Publication:
        known = await self.all()
        if found := next((each for each in known if each.number == number), None):
            return found
        if known and 0 < number < known[0].number:
            raise _pruned(number)
        choices = f"The newest is {known[0].number}." if known else "Nothing is published yet."
        raise NotFound(f"There is no publication {number}. {choices}")

    async def add(
        self,
        snapshot: str,
        definition: Definition,
        note: str,
        author: str | None,
        only_first: bool,
        tests: dict[str, Any] | None = None,
    ) -> Publication:
        """Publish a snapshot. With `only_first`, servers that start together do so only once."""
        store = self._store
        async with store.locked() as ledger:
            number = await _last_number(ledger) + 1
            if only_first and number > 1:
                return await self.get(number - 1)
            await upkeep.save_settings(ledger, store.database, definition.settings.data)
            replaced = await _live_number(ledger)
            await ledger.transaction.execute(
                "INSERT INTO publications (project, number, snapshot, note, author, published_at,"
                " replaced, tests, live) VALUES (?, ?, ?, ?, ?, ?, ?, ?, false)",
                *(store.project, number, snapshot, note, author, ledger.now, replaced),
                tests and json.dumps(tests),
            )
            await _make_live(ledger, number, snapshot, definition)
        store.note_new_settings()
        return Publication(
            number, snapshot, note, author, moment(ledger.now), True, replaced, tests
        )

    async def make_live(
        self, publication: Publication, definition: Definition, author: str | None = None
    ) -> None:
        """Roll back. The `data:` section stays, since all publications share the records."""
        async with self._store.locked() as ledger:
            sql = "SELECT 1 FROM publications WHERE project = ? AND number = ?"
            if not await ledger.transaction.execute(sql, ledger.project, publication.number):
                raise _pruned(publication.number)
            if (replaced := await _live_number(ledger)) != publication.number:
                await ledger.transaction.execute(
                    "INSERT INTO rollbacks (project, position, number, replaced, author,"
                    " rolled_back_at) VALUES (?, (SELECT coalesce(max(position), 0) + 1"
                    " FROM rollbacks WHERE project = ?), ?, ?, ?, ?)",
                    *(ledger.project, ledger.project, publication.number, replaced, author),
                    ledger.now,
                )
            await _make_live(ledger, publication.number, publication.snapshot, definition)

    async def follow_data(self, draft: DataSettings) -> bool:
        """Adopt the draft's `data:` section if nothing is published. Say whether they agree."""
        store = self._store
        if await store.settings() == draft:
            return True
        async with store.locked() as ledger:
            if await _last_number(ledger):
                return False
            await upkeep.save_settings(ledger, store.database, draft)
        store.note_new_settings()
        return True

    async def follow_triggers(self, snapshot: str, draft: Definition) -> None:
        """Watch for the draft's record triggers, if nothing is published."""
        async with self._store.locked() as ledger:
            if not await _last_number(ledger):
                await watch(ledger, snapshot, draft)


def _pruned(number: int) -> NotFound:
    return NotFound(f"Publication {number} was pruned. 'deskhand publications' lists the others.")


async def watched_snapshot(ledger: Ledger) -> str | None:
    """Return the snapshot whose record triggers are in force. The live one's always are."""
    sql = "SELECT watch FROM record_ledgers WHERE project = ?"
    [(text,)] = await ledger.transaction.execute(sql, ledger.project)
    return events.parse_watch(text)[0] or None


async def _last_number(ledger: Ledger) -> int:
    """Return 0 if nothing is published. The newest is never pruned, so no number is used twice."""
    sql = "SELECT coalesce(max(number), 0) FROM publications WHERE project = ?"
    return int((await ledger.transaction.execute(sql, ledger.project))[0][0])


async def _live_number(ledger: Ledger) -> int | None:
    sql = "SELECT number FROM publications WHERE project = ? AND live"
    found = await ledger.transaction.execute(sql, ledger.project)
    return int(found[0][0]) if found else None


async def _make_live(ledger: Ledger, number: int, snapshot: str, definition: Definition) -> None:
    await ledger.transaction.execute(
        "UPDATE publications SET live = (number = ?) WHERE project = ? AND (live OR number = ?)",
        *(number, ledger.project, number),
    )
    await watch(ledger, snapshot, definition)


async def watch(ledger: Ledger, snapshot: str, definition: Definition) -> None:
    # Turns and runs may have just begun on the snapshot that this one replaces.
    await ledger.transaction.execute(
        "UPDATE snapshots SET used_at = ? WHERE project = ? AND id = ?",
        *(ledger.now, ledger.project, await watched_snapshot(ledger)),
    )
    watched: events.Watched = {}
    for process in definition.processes.values():
        if trigger := process.trigger.record:
            watched.setdefault(trigger.collection, []).extend(trigger.on)
    await events.watch(ledger.transaction, ledger.project, snapshot, watched)
