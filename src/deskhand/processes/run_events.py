"""What people did to a run. A retry rewinds the journal, so the failed attempt is kept here."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from deskhand.db import Database, Transaction
from deskhand.records.results import moment

_OF_RUN = "FROM run_events WHERE project = ? AND run = ?"


@dataclass(frozen=True)
class RunEvent:
    name: str
    by: str | None
    details: dict[str, Any] = field(default_factory=dict)


async def add(transaction: Transaction, project: int, run: str, event: RunEvent) -> None:
    """Add an event. The transaction must have locked the run's row, which orders the numbers."""
    [(count,)] = await transaction.execute(f"SELECT count(*) {_OF_RUN}", project, run)
    await transaction.execute(
        "INSERT INTO run_events (project, run, number, at, event, person, details)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(project, run, count + 1, time.time(), event.name, event.by, json.dumps(event.details)),
    )


async def of_run(database: Database, project: int, run: str) -> list[dict[str, Any]]:
    sql = f"SELECT event, at, person, details {_OF_RUN} ORDER BY number"
    return [
        {"event": name, "at": moment(at).isoformat(), "by": by, **json.loads(details)}
        for name, at, by, details in await database.fetch(sql, project, run)
    ]


async def forget(transaction: Transaction, project: int, run: str) -> None:
    await transaction.execute(f"DELETE {_OF_RUN}", project, run)
