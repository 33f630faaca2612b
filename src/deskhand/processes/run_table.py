"""The table of runs: what state each is in, and who executes it. Their steps are with DBOS."""

import time
from collections.abc import Container
from dataclasses import replace
from typing import Any

from deskhand.db import Bulk, Database, Transaction
from deskhand.errors import CustomerErased, NotFound
from deskhand.processes import run_events
from deskhand.processes.run import ALL_COLUMNS, COLUMNS, Run, as_column
from deskhand.processes.run_events import RunEvent
from deskhand.records import erasures, replays
from deskhand.records.erasures import Erased

# An input may be large, and a loop of waits would read it again at every pass.
_WITHOUT_INPUT = ALL_COLUMNS.replace('"input"', "NULL")
_NOTE_CUSTOMER = Bulk(
    "INSERT INTO run_customers (project, run, customer, addressee) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT (project, run, customer)"
    " DO UPDATE SET addressee = run_customers.addressee AND excluded.addressee",
    project="bigint",
    run="text",
    customer="text",
    addressee="bool",
)
UNFINISHED = "status IN ('queued', 'running', 'waiting')"
# The concatenation keeps the planner to the runs that have a worker.
_COUNT_RUNNING = "SELECT count(*) FROM runs WHERE project = ? AND worker > '' AND process || '' = ?"
# A due run is left this long to the worker that has it in memory. Any other must replay it.
_PARKED_GRACE_SECONDS = 2
_NOT_PARKED_ELSEWHERE = "(parked_by IS NULL OR parked_by = ? OR due_at + 0 <= ?)"


class RunTable:
    def __init__(self, database: Database, project: int) -> None:
        self.database = database
        self.project = project

    async def add(self, transaction: Transaction, run: Run, began: float | None = None) -> bool:
        """Store a run, and say whether its id was new.

        It is refused if its customer was erased after the work that starts it `began`.
        """
        await erasures.check(transaction, self.project, began or run.created_at, run.customer)
        run = replace(run, due_at=run.created_at if run.status == "queued" else None)
        added = await transaction.execute(
            f"INSERT INTO runs (project, {ALL_COLUMNS}) VALUES (?{', ?' * len(COLUMNS)})"
            " ON CONFLICT DO NOTHING RETURNING 1",
            self.project,
            *run.to_row(),
        )
        return bool(added)

    async def where(self, condition: str, *parameters: object) -> list[Run]:
        sql = f"SELECT {ALL_COLUMNS} FROM runs WHERE project = ? AND {condition}"
        return list(map(Run.from_row, await self.database.fetch(sql, self.project, *parameters)))

    async def get(self, id: str) -> Run:
        if id.isalnum() and (found := await self.where("id = ?", id)):
            return found[0]
        raise NotFound(f"There is no run {id!r:.80}. 'deskhand runs' lists them.")

    async def update(
        self,
        changes: dict[str, Any],
        condition: str,
        *given: object,
        event: RunEvent | None = None,
    ) -> list[Run]:
        """Change the runs that meet a condition, and return them without their inputs."""
        settings = ", ".join(f'"{name}" = ?' for name in changes)
        sql = f"UPDATE runs SET {settings} WHERE project = ? AND {condition}"
        sql += f" RETURNING {_WITHOUT_INPUT}"
        values = (*map(as_column, changes, changes.values()), self.project, *given)
        if event is None:
            return list(map(Run.from_row, await self.database.execute(sql, *values)))
        async with self.database.transaction() as transaction:
            changed = list(map(Run.from_row, await transaction.execute(sql, *values)))
            for run in changed:
                await run_events.add(transaction, self.project, run.id, event)
        return changed

    async def add_rerun(self, run: Run, of: Run, by: str | None) -> None:
        """Store a run that has another's input, and note each on the other."""
        async with self.database.transaction() as transaction:
            if not await self.add(transaction, run):
                return
            # This locks the row, so that an erasure cannot leave a copy of its input behind.
            lock = "UPDATE runs SET erased = erased WHERE project = ? AND id = ? AND NOT erased"
            if not await transaction.execute(f"{lock} RETURNING 1", self.project, of.id):
                raise CustomerErased.meanwhile()
            for one, name, other in ((of, "rerun", run), (run, "rerun_of", of)):
                event = RunEvent(name, by, {"run": other.id})
                await run_events.add(transaction, self.project, one.id, event)

    async def take(self, worker: str, ids: list[str]) -> list[Run]:
        """Take those of these runs that are due, and that no other worker took first.

        They come without their inputs.
        """
        if not ids:
            return []
        async with self.database.transaction() as transaction:
            return await self._take(transaction, worker, ids)

    async def _take(self, transaction: Transaction, worker: str, ids: list[str]) -> list[Run]:
        now = time.time()
        taken = await transaction.execute(
            "UPDATE runs SET status = 'running', worker = ?, due_at = NULL, waiting = NULL,"
            " parked_by = CASE WHEN parked_by = ? THEN parked_by END"
            # The sum keeps the planner to the ids, and from walking every run that is due.
            f" WHERE project = ? AND id IN ({', '.join('?' * len(ids))}) AND due_at + 0 <= ?"
            f" AND {_NOT_PARKED_ELSEWHERE} RETURNING {_WITHOUT_INPUT}",
            *(worker, worker, self.project, *ids, now, worker, now - _PARKED_GRACE_SECONDS),
        )
        return list(map(Run.from_row, taken))

    async def take_next(
        self,
        worker: str,
        process: str,
        due_by: float,
        most: int,
        concurrency: int | None,
        but: Container[str],
    ) -> list[Run]:
        """Take a process's oldest due runs, so that at most `concurrency` are running anywhere."""
        running = (_COUNT_RUNNING, self.project, process)
        if concurrency:
            most = min(most, concurrency - (await self.database.fetch(*running))[0][0])
        found = await self.database.fetch(
            "SELECT id FROM runs WHERE project = ? AND process = ? AND due_at <= ?"
            f" AND {_NOT_PARKED_ELSEWHERE} ORDER BY due_at LIMIT ?",
            *(self.project, process, due_by, worker, time.time() - _PARKED_GRACE_SECONDS),
            max(most, 0),
        )
        ids = [row[0] for row in found if row[0] not in but]
        if not (ids and concurrency):
            return await self.take(worker, ids)
        async with self.database.transaction() as transaction:
            if self.database.dialect == "postgresql":
                lock = "SELECT pg_advisory_xact_lock(hashtextextended(?, ?))"
                await transaction.execute(lock, process, self.project)
            room = concurrency - (await transaction.execute(*running))[0][0]
            return await self._take(transaction, worker, ids[:room]) if room > 0 else []

    async def processes_due(self) -> list[str]:
        """Return the processes that have a due run, in two index searches for each process."""
        first = "SELECT process FROM runs WHERE project = ? AND due_at IS NOT NULL {}"
        first += " ORDER BY process LIMIT 1"
        found = await self.database.fetch(
            f"WITH RECURSIVE names (name) AS (SELECT ({first.format('')}) UNION ALL"
            f" SELECT ({first.format('AND process > name')}) FROM names WHERE name IS NOT NULL)"
            " SELECT name FROM names"
            " WHERE (SELECT min(due_at) FROM runs"
            " WHERE project = ? AND process = name AND due_at IS NOT NULL) <= ?",
            *(self.project, self.project, self.project, time.time()),
        )
        return [row[0] for row in found]

    async def latest_snapshot(self, process: str) -> str | None:
        """Return the version of the last run in a process's queue."""
        found = await self.database.fetch(
            "SELECT snapshot FROM runs WHERE project = ? AND process = ? AND due_at IS NOT NULL"
            " ORDER BY due_at DESC LIMIT 1",
            *(self.project, process),
        )
        return found[0][0] if found else None

    async def has_due(self, process: str, due_by: float) -> bool:
        sql = "SELECT 1 FROM runs WHERE project = ? AND process = ? AND due_at <= ? LIMIT 1"
        return bool(await self.database.fetch(sql, self.project, process, due_by))

    async def still_parked(self, worker: str, ids: list[str]) -> set[str]:
        """Return those of these runs that have neither ended nor gone on with another worker."""
        found = await self.database.fetch(
            f"SELECT id FROM runs WHERE project = ? AND id IN ({', '.join('?' * len(ids))})"
            " AND parked_by = ? AND finished_at IS NULL",
            *(self.project, *ids, worker),
        )
        return {row[0] for row in found}

    async def unpark(self, worker: str, ids: list[str]) -> None:
        if ids:
            await self.database.execute(
                "UPDATE runs SET parked_by = NULL"
                f" WHERE project = ? AND id IN ({', '.join('?' * len(ids))}) AND parked_by = ?",
                *(self.project, *ids, worker),
            )

    async def is_executed_by(self, id: str, worker: str) -> bool:
        sql = "SELECT 1 FROM runs WHERE project = ? AND id = ? AND worker = ?"
        return bool(await self.database.fetch(sql, self.project, id, worker))

    async def workers_by_run(self) -> dict[str, str]:
        """Return the worker of each run that has one."""
        sql = "SELECT id, worker FROM runs WHERE project = ? AND worker IS NOT NULL"
        return {row[0]: row[1] for row in await self.database.fetch(sql, self.project)}

    async def release(self, worker: str) -> list[Run]:
        """Put a worker's runs back in the queue, ahead of those that have not begun."""
        released = await self.database.execute(
            "UPDATE runs SET status = 'queued', worker = NULL, parked_by = NULL,"
            f" due_at = created_at WHERE project = ? AND worker = ? RETURNING {ALL_COLUMNS}",
            *(self.project, worker),
        )
        return list(map(Run.from_row, released))

    async def cancel(self, id: str, now: float, by: str | None = None) -> bool:
        """End a run, and say whether it had not ended already."""
        ended = {"status": "cancelled", "finished_at": now}
        unowned = dict.fromkeys(("worker", "due_at", "waiting"))
        event = RunEvent("cancelled", by)
        return bool(await self.update(ended | unowned, f"id = ? AND {UNFINISHED}", id, event=event))

    async def note_customers(
        self, run: Run, customers: list[str], *, addressees: bool = False
    ) -> None:
        """Record whose values a run's journal holds, for when one of them is erased."""
        this = (self.project, run.id)
        async with self.database.transaction() as transaction:
            erased = await Erased.since(transaction, self.project, run.created_at)
            # A step may still be under way in a run that was cancelled and emptied.
            if not await transaction.execute(
                "UPDATE runs SET erased = erased OR ? WHERE project = ? AND id = ?"
                " AND NOT (erased AND finished_at IS NOT NULL) RETURNING 1",
                *(bool(erased.among(customers)), *this),
            ):
                return
            rows = [(*this, customer, addressees) for customer in customers]
            await transaction.execute_bulk(_NOTE_CUSTOMER, rows)

    async def customers_of(self, run: Run) -> set[str]:
        sql = "SELECT customer FROM run_customers WHERE project = ? AND run = ? AND NOT addressee"
        noted = {row[0] for row in await self.database.fetch(sql, self.project, run.id)}
        return noted | {run.customer} if run.customer else noted

    async def unproved_customer(self, conversation: str) -> str | None:
        """Return the customer that a conversation has without any `identify`."""
        sql = "SELECT customer FROM conversations WHERE project = ? AND id = ?"
        found = await self.database.fetch(sql, self.project, conversation)
        return found[0][0] if found else None

    async def oldest_unfinished(self) -> float | None:
        """Return the time at which the oldest run that could still go on began."""
        found = await self.database.scan(
            "SELECT min(created_at) FROM runs WHERE project = ?"
            " AND status IN ('queued', 'running', 'waiting', 'failed')",
            self.project,
        )
        oldest: float | None = found[0][0]
        return oldest

    async def matching(self, pattern: str) -> list[Run]:
        """Return the runs whose input, headers or output is LIKE a pattern, with `!` to escape."""
        found = await self.database.scan(
            f"SELECT {ALL_COLUMNS} FROM runs WHERE project = ?"
            " AND (input LIKE ? ESCAPE '!' OR output LIKE ? ESCAPE '!'"
            " OR headers LIKE ? ESCAPE '!')",
            *(self.project, pattern, pattern, pattern),
        )
        return list(map(Run.from_row, found))

    async def holding(self, customer: str) -> list[Run]:
        noted = "id IN (SELECT run FROM run_customers WHERE project = ? AND customer = ?)"
        runs = await self.where("customer = ?", customer)
        runs += await self.where(noted, self.project, customer)
        return list({run.id: run for run in runs}.values())

    async def blank(self, run: Run) -> None:
        """Keep that the run was, and nothing of what it held."""
        error = run.error and {**run.error, "message": "Erased with a customer's data."}
        emptied = dict.fromkeys(
            ("input", "headers", "output", "customer", "conversation", "answer", "waiting")
        )
        await self.update({**emptied, "error": error, "erased": True}, "id = ?", run.id)
        async with self.database.transaction() as transaction:
            await self._forget_traces(transaction, run.id)

    async def remove(self, id: str) -> None:
        async with self.database.transaction() as transaction:
            await self._forget_traces(transaction, id)
            sql = "DELETE FROM runs WHERE project = ? AND id = ?"
            await transaction.execute(sql, self.project, id)

    async def _forget_traces(self, transaction: Transaction, id: str) -> None:
        from deskhand.knowledge import misses

        await replays.forget_run(transaction, self.project, id)
        await run_events.forget(transaction, self.project, id)
        await misses.forget_run(transaction, self.project, id)
        sql = "DELETE FROM run_customers WHERE project = ? AND run = ?"
        await transaction.execute(sql, self.project, id)
