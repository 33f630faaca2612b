"""What a conversation reads and changes of its runs, in the transaction that holds its lock."""

import json
import time
from dataclasses import dataclass

from deskhand.db import Transaction
from deskhand.processes import run_events
from deskhand.processes.run import ALL_COLUMNS, Run
from deskhand.processes.run_events import RunEvent


@dataclass(frozen=True)
class ConversationRuns:
    transaction: Transaction
    project: int

    async def get(self, id: str) -> Run | None:
        sql = f"SELECT {ALL_COLUMNS} FROM runs WHERE project = ? AND id = ?"
        found = await self.transaction.execute(sql, self.project, id)
        return Run.from_row(found[0]) if found else None

    async def customers_noted(self, id: str) -> set[str]:
        sql = "SELECT customer FROM run_customers WHERE project = ? AND run = ? AND NOT addressee"
        return {row[0] for row in await self.transaction.execute(sql, self.project, id)}

    async def answer(self, run: Run, confirmed: bool) -> bool:
        """Queue a run with its `confirm` node's answer, unless it has stopped waiting for that."""
        assert run.waiting
        answer = {name: run.waiting[name] for name in ("step", "confirmation")}
        answered = bool(
            await self.transaction.execute(
                "UPDATE runs SET status = 'queued', answer = ?, due_at = ?, waiting = NULL"
                " WHERE project = ? AND id = ? AND status = 'waiting' AND waiting = ?"
                " AND coalesce(due_at > ?, true) RETURNING 1",
                *(json.dumps(answer | {"confirmed": confirmed}), time.time()),
                *(self.project, run.id, json.dumps(run.waiting), time.time()),
            )
        )
        if answered:
            asked = {"node": run.waiting["node"], "question": run.waiting["confirm"]}
            event = RunEvent("confirmed" if confirmed else "not_confirmed", run.customer, asked)
            await run_events.add(self.transaction, self.project, run.id, event)
        return answered

    async def set_customer(self, id: str, customer: str) -> None:
        sql = "UPDATE runs SET customer = ? WHERE project = ? AND id = ? AND NOT erased"
        await self.transaction.execute(sql, customer, self.project, id)
