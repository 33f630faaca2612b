"""Stores pages and their summaries in the database, for one project."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from deskhand import limits
from deskhand.web.guard import Hop

if TYPE_CHECKING:
    from deskhand.db import Database, Row, Transaction

_ROW_BYTES = 256
_ADVISORY_LOCK = int.from_bytes(b"web") << 32
_METADATA = "p.key, p.read_at, p.digest, p.obeyed_robots, p.route, p.title, p.links"


@dataclass(frozen=True)
class PageMetadata:
    """Holds all that is known of a stored page but its text."""

    key: str
    read_at: float
    digest: str
    """A summary lasts as long as this hash of the text stays the same."""
    obeyed_robots: bool
    route: tuple[Hop, ...]
    """The guard checks these hosts again whenever the page is served."""
    title: str
    links: str
    """The page's links are stored as `link_marks` gives them."""


@dataclass(frozen=True)
class Page:
    metadata: PageMetadata
    text: str


def query_key(query: str) -> str:
    return sha256(" ".join(query.casefold().split()).encode(errors="replace")).hexdigest()


def _metadata(row: "Row") -> PageMetadata:
    route = tuple(Hop(*hop) for hop in json.loads(row[4]))
    return PageMetadata(row[0], row[1], row[2], bool(row[3]), route, row[5], row[6])


def _size(*texts: str) -> int:
    return _ROW_BYTES + sum(len(text.encode()) for text in texts)


class Cache:
    def __init__(self, database: "Database", project: int, max_bytes: int) -> None:
        self._database = database
        self._project = project
        self._max_bytes = max_bytes

    async def page(self, key: str) -> Page | None:
        rows = await self._database.fetch(
            f"SELECT {_METADATA}, p.text FROM web_pages p WHERE p.project = ? AND p.key = ?",
            self._project,
            key,
        )
        return Page(_metadata(rows[0]), rows[0][-1]) if rows else None

    async def summary(self, key: str, query: str) -> tuple[PageMetadata, str] | None:
        rows = await self._database.fetch(
            f"SELECT {_METADATA}, s.summary FROM web_summaries s "
            "JOIN web_pages p ON p.project = s.project AND p.key = s.page "
            "WHERE s.project = ? AND s.page = ? AND s.query = ?",
            self._project,
            key,
            query_key(query),
        )
        return (_metadata(rows[0]), rows[0][-1]) if rows else None

    async def save_page(self, page: Page, address: str) -> None:
        """The address is only for people to know it by."""
        metadata, route = page.metadata, json.dumps(page.metadata.route)
        size = _size(page.text, metadata.title, metadata.links, route)
        async with self._writing(metadata.key) as transaction:
            if await self._holds(transaction, metadata):
                await transaction.execute(
                    "DELETE FROM web_pages WHERE project = ? AND key = ?",
                    self._project,
                    metadata.key,
                )
            else:
                await self._forget(transaction, metadata.key)
            await transaction.execute(
                "INSERT INTO web_pages (project, key, read_at, size, digest, obeyed_robots, route, "
                "address, title, links, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(
                    self._project,
                    metadata.key,
                    metadata.read_at,
                    size,
                    metadata.digest,
                    metadata.obeyed_robots,
                ),
                *(route, address, metadata.title, metadata.links, page.text),
            )

    async def save_summary(
        self, metadata: PageMetadata, query: str, summary: str, now: float
    ) -> None:
        """Save nothing if the page has changed, or gone, since the summary was begun."""
        page, asked = (self._project, metadata.key), query_key(query)
        async with self._writing(metadata.key) as transaction:
            if not await self._holds(transaction, metadata):
                return
            await transaction.execute(
                "DELETE FROM web_summaries WHERE project = ? AND page = ? AND query NOT IN ("
                "SELECT query FROM web_summaries WHERE project = ? AND page = ? "
                f"ORDER BY made_at DESC LIMIT {limits.SUMMARIES_PER_PAGE - 1})",
                *page,
                *page,
            )
            await transaction.execute(
                "INSERT INTO web_summaries (project, page, query, made_at, size, summary) "
                "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                *page,
                *(asked, now, _size(summary), summary),
            )

    async def purge(self, key: str | None = None) -> None:
        """Delete one page with its summaries, or all of them."""
        async with self._writing("") as transaction:
            if key is not None:
                await self._forget(transaction, key)
                return
            for table in ("web_summaries", "web_pages"):
                await transaction.execute(f"DELETE FROM {table} WHERE project = ?", self._project)

    @asynccontextmanager
    async def _writing(self, key: str) -> AsyncIterator["Transaction"]:
        """Admit one writer of the project's cache at a time, and then evict what is past its
        size."""
        async with self._database.transaction() as transaction:
            if self._database.dialect == "postgresql":
                lock = _ADVISORY_LOCK ^ self._project
                await transaction.execute("SELECT pg_advisory_xact_lock(?)", lock)
            yield transaction
            await self._evict(transaction, spare=key)

    async def _holds(self, transaction: "Transaction", metadata: PageMetadata) -> bool:
        rows = await transaction.execute(
            "SELECT digest FROM web_pages WHERE project = ? AND key = ?",
            self._project,
            metadata.key,
        )
        return bool(rows) and rows[0][0] == metadata.digest

    async def _evict(self, transaction: "Transaction", spare: str) -> None:
        """Drop the pages that were read longest ago. The one in use stays, whatever its size."""
        [(used,)] = await transaction.execute(
            "SELECT (SELECT COALESCE(SUM(size), 0) FROM web_pages WHERE project = ?) "
            "+ (SELECT COALESCE(SUM(size), 0) FROM web_summaries WHERE project = ?)",
            self._project,
            self._project,
        )
        while used > self._max_bytes:
            oldest = await transaction.execute(
                "SELECT key FROM web_pages WHERE project = ? AND key <> ? ORDER BY read_at LIMIT 1",
                self._project,
                spare,
            )
            if not oldest:
                return
            used -= await self._forget(transaction, oldest[0][0])

    async def _forget(self, transaction: "Transaction", key: str) -> int:
        """Delete a page with its summaries, and give the bytes that this frees."""
        freed = 0
        for sql in (
            "DELETE FROM web_summaries WHERE project = ? AND page = ? RETURNING size",
            "DELETE FROM web_pages WHERE project = ? AND key = ? RETURNING size",
        ):
            freed += sum(size for (size,) in await transaction.execute(sql, self._project, key))
        return freed
