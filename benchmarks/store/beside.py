"""Deskhand's store beside LangGraph's."""

import os

from benchmarks.store import table
from benchmarks.store.rounds import rates
from benchmarks.store.workload import on_deskhand

COLUMNS = ("Operation", "Callers", "Deskhand", "LangGraph", "Ratio")
# Fewer records make a short run, for tuning.
_SIZE = int(os.environ.get("BESIDE_RECORDS", "100000"))

TITLE = f"Beside LangGraph: operations a second, on {_SIZE:,} records of 300 bytes"


async def measure(databases):
    from benchmarks.store.peer import on_langgraph

    async with on_deskhand(databases, _SIZE) as ours, on_langgraph(databases, _SIZE) as theirs:
        for name, callers, operations, target in [
            ("get", 1, (ours.get, theirs.get), 2),
            ("get", 64, (ours.get, theirs.get), 1.5),
            ("list 50", 64, (ours.list, theirs.list), 5),
            ("list 50 with values", 64, (ours.list_with_values, theirs.list), None),
            ("set", 1, (ours.set, theirs.set), 0.8),
            ("set", 64, (ours.set, theirs.set), 1),
            ("claim", 64, (ours.claim, theirs.claim), 1),
        ]:
            our_rate, their_rate = await rates(operations, callers)
            ratio = our_rate / their_rate
            figures = (f"{our_rate:,.0f}", f"{their_rate:,.0f}", f"{ratio:.2f}")
            verdict = table.verdict(ratio, at_least=target)
            table.row(databases.name, name, str(callers), *figures, *verdict)
