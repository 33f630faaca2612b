"""Each scenario's last result, and the test that the console has under way."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from deskhand.errors import DeskhandError
from deskhand.records import Store
from deskhand.scenarios.results import Attempt, Result

LEASE_SECONDS = 30
_KEPT_SECONDS = 30 * 86400


@dataclass(frozen=True)
class LastResult:
    result: Result
    tested: str
    """This is a hash of the scenario and of the draft that it ran on."""
    at: float


@dataclass(frozen=True)
class Job:
    running: bool = False
    publishing: bool = False
    interrupted: bool = False
    error: dict[str, Any] | None = None


class ScenarioTable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._project = store.project

    async def save(self, result: Result, tested: str) -> None:
        # JSON with its escapes holds a NUL or half a surrogate pair, which a model may write.
        attempts = json.dumps([asdict(each) for each in result.attempts])
        await self._database.execute(
            "INSERT INTO scenario_results (project, name, file, tested, at, attempts)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (project, name) DO UPDATE SET"
            " file = excluded.file, tested = excluded.tested, at = excluded.at,"
            " attempts = excluded.attempts",
            *(self._project, result.name, result.file, tested, self._store.clock(), attempts),
        )

    async def results(self) -> dict[str, LastResult]:
        sql = "SELECT name, file, tested, at, attempts FROM scenario_results WHERE project = ?"
        return {
            name: LastResult(
                Result(name, file, list(map(Attempt.from_json, json.loads(attempts)))), tested, at
            )
            for name, file, tested, at, attempts in await self._database.scan(sql, self._project)
        }

    async def keep_only(self, names: set[str]) -> None:
        where = "FROM scenario_results WHERE project = ?"
        stored = await self._database.fetch(f"SELECT name {where}", self._project)
        for name in {row[0] for row in stored} - names:
            await self._database.execute(f"DELETE {where} AND name = ?", self._project, name)

    async def purge(self) -> None:
        where = "FROM scenario_results WHERE project = ? AND at < ?"
        given = (self._project, self._store.clock() - _KEPT_SECONDS)
        if await self._database.fetch(f"SELECT 1 {where} LIMIT 1", *given):
            await self._database.execute(f"DELETE {where}", *given)

    async def erase(self) -> None:
        """Remove all results. A scenario may quote a customer under any name, or none."""
        sql = "DELETE FROM scenario_results WHERE project = ?"
        await self._database.execute(sql, self._project)

    async def forget_error(self) -> None:
        sql = "DELETE FROM scenario_jobs WHERE project = ? AND held_until <= ?"
        await self._database.execute(sql, self._project, self._store.clock())

    async def job(self) -> Job:
        sql = "SELECT held_until, publishing, error FROM scenario_jobs WHERE project = ?"
        for until, publishing, error in await self._database.fetch(sql, self._project):
            running = until > self._store.clock()
            lapsed = bool(until) and not running
            return Job(running, bool(publishing), lapsed, error and json.loads(error))
        return Job()

    async def begin_job(self, *, publishing: bool) -> bool:
        """Take the lease, unless a job is under way on any replica."""
        now = self._store.clock()
        async with self._database.transaction() as transaction:
            taken = await transaction.execute(
                "INSERT INTO scenario_jobs (project, held_until, publishing) VALUES (?, ?, ?)"
                " ON CONFLICT (project) DO UPDATE SET held_until = excluded.held_until,"
                " publishing = excluded.publishing, error = NULL"
                " WHERE scenario_jobs.held_until <= ? RETURNING 1",
                *(self._project, now + LEASE_SECONDS, publishing, now),
            )
        return bool(taken)

    async def renew_job(self) -> None:
        sql = "UPDATE scenario_jobs SET held_until = ? WHERE project = ? AND held_until > 0"
        await self._database.execute(sql, self._store.clock() + LEASE_SECONDS, self._project)

    async def end_job(self, error: DeskhandError | None) -> None:
        stored = json.dumps(error.to_json()["error"]) if error else None
        sql = "UPDATE scenario_jobs SET held_until = 0, error = ? WHERE project = ?"
        await self._database.execute(sql, stored, self._project)
