"""`transaction`: nodes whose writes all happen, or none. It is one step of the run's journal."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NoReturn

from deskhand import limits
from deskhand.config.nodes import walk
from deskhand.errors import Recorded
from deskhand.processes.frame import (
    Journal,
    JournalEntry,
    NodeFailed,
    Position,
    Stopped,
    storable,
)
from deskhand.processes.nodes.data import records_of, waiting_out_outages
from deskhand.records import Records

# The rest of a step's room is for the results that later nodes can read.
_DETAIL_CHARS = limits.NODE_RESULT_BYTES // 8
_LEFT_OUT = "(left out, since the transaction's nodes handled too much to show)"


async def run(at: Position) -> Any:
    outcome = (await at.once(_commit)).result
    at.frame.results.update(outcome["nodes"])
    if "output" in outcome:
        raise Stopped(outcome["output"])
    return {"committed": True}


async def _commit(entry: JournalEntry) -> Any:
    at, frame = entry.at, entry.at.frame
    ids = [node.id for _, node in walk(at.node.branches["transaction"]) if node.id]

    async def work(records: Records) -> Any:
        journal = _InnerJournal(frame.journal)
        runtime = replace(frame.runtime, records=records)
        inner = replace(
            frame, journal=journal, runtime=runtime, results={**frame.results}, in_transaction=True
        )
        entry.inner = journal.entries
        ending = {}
        try:
            await inner.run_nodes(replace(at, frame=inner), "transaction")
        except Stopped as stopped:
            ending = {"output": stopped.output}
        results = {id: inner.results[id] for id in ids if id in inner.results}
        # What the journal could not hold must be refused here, before the commit.
        return storable("result", [journal.entries, {"nodes": results, **ending}])

    # The outcome is stored with the writes, so a crash after the commit finds it again.
    records, once = records_of(at), at.stable_id("transaction")
    try:
        entry.inner, outcome = await waiting_out_outages(
            at, lambda: records.transact(work, operation_id=once)
        )
    except NodeFailed as failure:
        entry.failed_node = failure.error["node"]
        raise Recorded(failure.error) from None
    return outcome


class _InnerJournal:
    """Keeps one attempt's steps in memory, since a conflict discards them."""

    def __init__(self, outer: Journal) -> None:
        self.entries: list[dict[str, Any]] = []
        self.park = outer.park
        self.wait_for_database = outer.wait_for_database
        self.note_customers = outer.note_customers
        self.note_addressee = outer.note_addressee
        self.customers = outer.customers
        self._detail_chars = 0

    async def step(self, name: str, action: Callable[[int], Awaitable[Any]]) -> Any:
        kept = await action(0)
        if "id" in kept:
            self._show({**{k: v for k, v in kept.items() if k != "step"}, "path": name})
        return kept

    def _show(self, entry: dict[str, Any]) -> None:
        self._detail_chars += len(json.dumps(entry, ensure_ascii=False))
        if self._detail_chars > _DETAIL_CHARS:
            entry |= {part: _LEFT_OUT for part in ("input", "result") if part in entry}
        if len(self.entries) < limits.TRANSACTION_NODES_SHOWN or "error" in entry:
            self.entries.append(entry)

    async def nested(self, step: int, body: Callable[[], Awaitable[Any]]) -> NoReturn:
        raise RuntimeError("A transaction holds no node that has steps of its own.")
