"""Remove old publications, and the snapshots and file contents that nothing refers to.

A turn, or a run that is just starting, uses a snapshot before any row says so. So a snapshot also
stays for a grace period after it was last saved, live or watched. Whatever starts or renews that
period holds the ledger's lock, and so does each deletion here.
"""

import json
from dataclasses import dataclass

from deskhand import limits
from deskhand.publications.publications import Publication, Publications, watched_snapshot
from deskhand.records import Store
from deskhand.records.ledger import Ledger

# This is one statement, so an event that becomes a run meanwhile is seen as one or the other.
_NEEDED = (
    "SELECT snapshot FROM runs WHERE project = ?"
    " UNION SELECT watcher FROM record_events WHERE project = ?"
)


@dataclass(frozen=True)
class Pruned:
    removed: list[int]
    """These publications are gone."""
    needed: list[int]
    """These would have gone, but a run or a pending record event needs them."""


async def prune(store: Store, keep: int | None) -> Pruned:
    """Keep the newest `keep` publications, or all for None, and whatever is still needed."""
    publications = await Publications(store).all()
    old = [each for each in publications[keep:] if not each.live] if keep else []
    needed = await _needed_snapshots(store) if old else set()
    needed -= {each.snapshot for each in publications if each not in old}
    pruned = Pruned([], [])
    for publication in old:
        if publication.snapshot in needed:
            # Of the publications that have the same files, one is enough.
            needed.remove(publication.snapshot)
            pruned.needed.append(publication.number)
        elif await _remove(store, publication):
            pruned.removed.append(publication.number)
    await _collect_snapshots(store)
    await _collect_contents(store)
    return pruned


async def _needed_snapshots(store: Store) -> set[str]:
    return {row[0] for row in await store.database.scan(_NEEDED, store.project, store.project)}


async def _remove(store: Store, publication: Publication) -> bool:
    """Remove a publication, unless a rollback has just made it live."""
    async with store.locked() as ledger:
        sql = "DELETE FROM publications WHERE project = ? AND number = ? AND NOT live RETURNING 1"
        removed = await ledger.transaction.execute(sql, store.project, publication.number)
        # A rollback is remembered while either of its two publications is.
        await ledger.transaction.execute(
            "DELETE FROM rollbacks WHERE project = ? AND NOT EXISTS (SELECT 1 FROM publications p"
            " WHERE p.project = rollbacks.project"
            " AND p.number IN (rollbacks.number, rollbacks.replaced))",
            store.project,
        )
        return bool(removed)


async def _collect_snapshots(store: Store) -> None:
    unused = (
        "FROM snapshots WHERE project = ? AND used_at < ?"
        " AND id NOT IN (SELECT snapshot FROM publications WHERE project = ?)"
    )
    given = (store.project, store.clock() - limits.SNAPSHOT_GRACE_SECONDS, store.project)
    if not (found := await store.database.scan(f"SELECT id {unused}", *given)):
        return
    # The runs are read outside the lock, since there may be many. A new use renews `used_at`.
    for snapshot in {row[0] for row in found} - await _needed_snapshots(store):
        async with store.locked() as ledger:
            if snapshot != await watched_snapshot(ledger):
                await ledger.transaction.execute(f"DELETE {unused} AND id = ?", *given, snapshot)


async def _collect_contents(store: Store) -> None:
    project, scan = store.project, store.database.scan
    stored = await scan("SELECT hash FROM file_contents WHERE project = ?", project)
    listed = _ListedContents()
    for snapshot, hashes in await scan(
        "SELECT id, hashes FROM snapshots WHERE project = ?", project
    ):
        listed.add(snapshot, hashes)
    # Each file has its own transaction, so that no writer waits long.
    for digest in {row[0] for row in stored} - listed.digests:
        async with store.locked() as ledger:
            await listed.catch_up(ledger)
            if digest not in listed.digests:
                sql = "DELETE FROM file_contents WHERE project = ? AND hash = ?"
                await ledger.transaction.execute(sql, project, digest)


class _ListedContents:
    """The hashes of the files that any snapshot lists."""

    def __init__(self) -> None:
        self.digests: set[str] = set()
        self._snapshots: set[str] = set()

    def add(self, snapshot: str, hashes: str) -> None:
        self._snapshots.add(snapshot)
        self.digests.update(json.loads(hashes).values())

    async def catch_up(self, ledger: Ledger) -> None:
        """Read the snapshots that were saved since the last look."""
        execute, where = ledger.transaction.execute, "FROM snapshots WHERE project = ?"
        present = {row[0] for row in await execute(f"SELECT id {where}", ledger.project)}
        for id in present - self._snapshots:
            [(hashes,)] = await execute(f"SELECT hashes {where} AND id = ?", ledger.project, id)
            self.add(id, hashes)
