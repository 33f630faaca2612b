"""An outbox of the changes that someone watches, written in the same transaction as each."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from deskhand.db import Bulk, BulkWrite, Database, Row, Transaction
from deskhand.records.rows import Address, Stored
from deskhand.records.values import decode_value
from deskhand.records.writes import Write

_ADD = Bulk(
    "INSERT INTO record_events (project, version, watcher, customer, by_agent, depth, change)"
    " SELECT * FROM {rows}",
    project="bigint",
    version="bigint",
    watcher="text",
    customer="text",
    by_agent="bool",
    depth="bigint",
    change="text",
)
_TAKEN_AT_ONCE = 100

Watched = dict[str, list[str]]
"""It says for each collection which of `created`, `updated` and `deleted` are watched."""


@dataclass(frozen=True)
class Event:
    watcher: str
    """This watcher was watching when the change was made."""
    customer: str | None
    by_agent: bool
    depth: int
    change: dict[str, Any]


@lru_cache(maxsize=64)
def parse_watch(text: str | None) -> tuple[str, Watched]:
    watcher, watched = json.loads(text) if text else ("", {})
    return watcher, watched


class Outbox:
    def __init__(self, project: int, watch: str | None) -> None:
        self._project = project
        self.watcher, self._watched = parse_watch(watch)
        self._added: list[Row] = []

    def add(
        self, write: Write, address: Address, version: int, old: Stored | None, new: Stored | None
    ) -> None:
        event = "deleted" if new is None else "updated" if old else "created"
        if event not in self._watched.get(write.collection, ()) or not (record := new or old):
            return
        change = {
            "event": event,
            "collection": address[0],
            "key": address[1],
            "value": decode_value(record.value),
            "previous": old and decode_value(old.value),
            "version": version,
            "customer": record.customer,
            "author": write.author.to_json(),
        }
        whose = (record.customer or record.written_for, bool(record.by_agent))
        row = (self._project, version, self.watcher, *whose, write.access.depth)
        self._added.append((*row, json.dumps(change)))

    def take_added(self) -> BulkWrite:
        added, self._added = self._added, []
        return _ADD, added


async def watch(transaction: Transaction, project: int, watcher: str, watched: Watched) -> None:
    """Watch these collections from this commit on, in place of those watched before."""
    await transaction.execute(
        "UPDATE record_ledgers SET watch = ? WHERE project = ?",
        json.dumps([watcher, watched]),
        project,
    )


async def pending(database: Database, project: int) -> list[Event]:
    """Return the oldest few events."""
    found = await database.fetch(
        "SELECT watcher, customer, by_agent, depth, change FROM record_events WHERE project = ?"
        f" ORDER BY version LIMIT {_TAKEN_AT_ONCE}",
        project,
    )
    return [Event(row[0], row[1], bool(row[2]), row[3], json.loads(row[4])) for row in found]


async def take(transaction: Transaction, project: int, event: Event) -> bool:
    """Take an event, and return False if another process has taken it."""
    return bool(
        await transaction.execute(
            "DELETE FROM record_events WHERE project = ? AND version = ? RETURNING 1",
            project,
            event.change["version"],
        )
    )


async def forget_customer(transaction: Transaction, project: int, customer: str) -> None:
    await transaction.execute(
        "DELETE FROM record_events WHERE project = ? AND customer = ?", project, customer
    )
