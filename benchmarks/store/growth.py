"""What ten times the records cost."""

from benchmarks.store import table
from benchmarks.store.rounds import rates
from benchmarks.store.workload import on_deskhand

TITLE = "As the store grows: operations a second"
COLUMNS = ("Operation", "Callers", "100,000 records", "1,000,000 records", "Times slower")


async def measure(databases):
    async with on_deskhand(databases, 100_000) as small, on_deskhand(databases, 1_000_000) as large:
        for name in ("get", "list", "claim"):
            for callers in (1, 64):
                operations = (getattr(small, name), getattr(large, name))
                before, after = await rates(operations, callers, seconds=0.2)
                figures = (f"{before:,.0f}", f"{after:,.0f}", f"{before / after:.2f}")
                verdict = table.verdict(before / after, at_most=1.5)
                table.row(databases.name, name, str(callers), *figures, *verdict)
