"""Stores how each site's last reading went, and who is reading it now."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from deskhand import limits
from deskhand.db import Database
from deskhand.ids import stable_id

_LEASE_SECONDS = 30
_THE_SITE = "project = ? AND site = ?"


@dataclass(frozen=True)
class SiteState:
    read_at: float | None = None
    """This is when the last reading ended, well or badly."""
    failed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Each address that failed then has the `code` and `message` of its error."""
    reached_limit: bool = False
    was_cut_short: bool = False
    progress: tuple[int, int] | None = None
    """While it is being read, these are the pages done and the pages known of."""


class SiteTable:
    """A site is stored under a hash of its address, which may hold a password."""

    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def state(self, site: str) -> SiteState:
        """Return a site's state, and keep the site from the sweep."""
        key, now = (self._project, stable_id(site)), self._clock()
        found = await self._database.fetch(
            "SELECT used_at, held_until, done, expected, read_at, outcome FROM knowledge_sites"
            f" WHERE {_THE_SITE}",
            *key,
        )
        if not found:
            return SiteState()
        used_at, held_until, done, expected, read_at, outcome = found[0]
        if used_at < now - limits.KNOWLEDGE_UNUSED_SECONDS / 2:
            sql = f"UPDATE knowledge_sites SET used_at = ? WHERE {_THE_SITE}"
            await self._database.execute(sql, now, *key)
        progress = (done, expected) if held_until > now else None
        return SiteState(read_at, progress=progress, **json.loads(outcome))

    async def take(self, site: str, holder: str, seen: SiteState) -> bool:
        """Take the lease, unless someone has it or has read the site since `seen`."""
        now = self._clock()
        taken = await self._database.execute(
            "INSERT INTO knowledge_sites VALUES (?, ?, ?, ?, ?, 0, 1, NULL, '{}')"
            " ON CONFLICT (project, site) DO UPDATE SET used_at = excluded.used_at, done = 0,"
            " holder = excluded.holder, held_until = excluded.held_until, expected = 1"
            " WHERE knowledge_sites.held_until <= ? AND coalesce(knowledge_sites.read_at, -1) = ?"
            " RETURNING 1",
            *(self._project, stable_id(site), now, holder, now + _LEASE_SECONDS),
            *(now, -1.0 if seen.read_at is None else seen.read_at),
        )
        return bool(taken)

    async def renew(self, site: str, holder: str, done: int, expected: int) -> bool:
        changes, until = "held_until = ?, done = ?, expected = ?", self._clock() + _LEASE_SECONDS
        return await self._as_holder(site, holder, changes, until, done, expected)

    async def finish(self, site: str, holder: str, state: SiteState) -> None:
        outcome = {key: vars(state)[key] for key in ("failed", "reached_limit", "was_cut_short")}
        changes = "held_until = 0, read_at = ?, outcome = ?"
        await self._as_holder(site, holder, changes, state.read_at, json.dumps(outcome))

    async def release(self, site: str, holder: str) -> None:
        await self._as_holder(site, holder, "held_until = 0")

    async def sweep(self) -> None:
        """Remove the sites that nothing has used for long, with their pages."""
        unused = "FROM knowledge_sites WHERE project = ? AND used_at < ?"
        given = (self._project, self._clock() - limits.KNOWLEDGE_UNUSED_SECONDS)
        if await self._database.fetch(f"SELECT 1 {unused}", *given):
            async with self._database.transaction() as transaction:
                for (site,) in await transaction.execute(f"DELETE {unused} RETURNING site", *given):
                    sql = f"DELETE FROM knowledge_pages WHERE {_THE_SITE}"
                    await transaction.execute(sql, self._project, site)

    async def _as_holder(self, site: str, holder: str, changes: str, *values: object) -> bool:
        sql = f"UPDATE knowledge_sites SET {changes} WHERE {_THE_SITE} AND holder = ? RETURNING 1"
        key = (self._project, stable_id(site))
        return bool(await self._database.execute(sql, *values, *key, holder))
