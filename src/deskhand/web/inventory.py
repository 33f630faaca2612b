"""Lists what the web cache holds, for a person to look through."""

import asyncio
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from deskhand.errors import NotFound

if TYPE_CHECKING:
    from deskhand.db import Database, Row

_SELECT = (
    "SELECT key, address, title, read_at, size, (SELECT count(*) FROM web_summaries s"
    " WHERE s.project = p.project AND s.page = p.key) FROM web_pages p WHERE project = ?"
)
_ORDER = "ORDER BY read_at DESC, key"


class CachedPageInfo(NamedTuple):
    key: str
    address: str
    title: str
    read_at: float
    size: int
    summaries: int


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unquote(text)).casefold()


def _keys_with(text: str, pages: "Sequence[Row]") -> list[str]:
    wanted = _folded(text)
    return [key for key, address, title in pages if wanted in _folded(f"{address} {title}")]


class Inventory:
    def __init__(self, database: "Database", project: int) -> None:
        self._database = database
        self._project = project

    async def totals(self) -> tuple[int, int]:
        """Return the number of pages, and their bytes with those of their summaries."""
        [(pages, size)] = await self._database.scan(
            "SELECT count(*), coalesce(sum(size), 0) + (SELECT coalesce(sum(size), 0)"
            " FROM web_summaries WHERE project = ?) FROM web_pages WHERE project = ?",
            *(self._project, self._project),
        )
        return pages, int(size)

    async def pages(self, containing: str, limit: int, skip: int) -> list[CachedPageInfo]:
        """List pages, the last read first. `containing` is looked for in the address and title."""
        if not containing:
            found = await self._database.scan(
                f"{_SELECT} {_ORDER} LIMIT ? OFFSET ?", self._project, limit, skip
            )
            return [CachedPageInfo(*row) for row in found]
        # SQLite knows the case of ASCII alone, and PostgreSQL only that of its own locale.
        names = await self._database.scan(
            f"SELECT key, address, title FROM web_pages WHERE project = ? {_ORDER}", self._project
        )
        keys = (await asyncio.to_thread(_keys_with, containing, names))[skip : skip + limit]
        if not keys:
            return []
        marks = ", ".join("?" * len(keys))
        found = await self._database.fetch(
            f"{_SELECT} AND key IN ({marks}) {_ORDER}", self._project, *keys
        )
        return [CachedPageInfo(*row) for row in found]

    async def page(self, key: str) -> CachedPageInfo:
        if found := await self._database.fetch(f"{_SELECT} AND key = ?", self._project, key):
            return CachedPageInfo(*found[0])
        raise NotFound("That page is no longer in the cache.")

    async def summaries(self, key: str) -> list[tuple[float, str]]:
        """Return each summary's time and text. The questions are kept only as hashes."""
        found = await self._database.fetch(
            "SELECT made_at, summary FROM web_summaries WHERE project = ? AND page = ?"
            " ORDER BY made_at DESC",
            *(self._project, key),
        )
        return [(made_at, summary) for made_at, summary in found]
