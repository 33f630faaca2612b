"""What goes once a run has ended: its values if a customer is erased, and all of it when old."""

import time

from deskhand.processes import durable
from deskhand.processes.run import Run
from deskhand.processes.run_table import RunTable

_PURGED_AT_ONCE = 100


async def forget_values(table: RunTable, run: Run) -> None:
    await durable.delete_journals(table.database, [run.id])
    await table.blank(run)


async def purge(table: RunTable, keep_seconds: float) -> bool:
    """Remove some old runs. Says whether there were any."""
    oldest_kept = time.time() - keep_seconds
    old = [
        run.id for run in await table.where(f"finished_at < ? LIMIT {_PURGED_AT_ONCE}", oldest_kept)
    ]
    if not old:
        return False
    # From here on they cannot be retried, so nothing will miss their journals.
    still_old = f"id IN ({', '.join('?' * len(old))}) AND finished_at + 0 < ?"
    old = [run.id for run in await table.update({"erased": True}, still_old, *old, oldest_kept)]
    await durable.delete_journals(table.database, old)
    for id in old:
        await table.remove(id)
    return True
