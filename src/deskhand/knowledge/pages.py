"""The last good copy of each page of a site, which is what a search of the site finds."""

from collections.abc import Collection
from functools import partial

from deskhand.db import Database
from deskhand.ids import stable_id
from deskhand.knowledge.sources import Source, SourceChanged, Text, document_id

_OF_SITE = "FROM knowledge_pages WHERE project = ? AND site = ?"


class Pages:
    """A site is named by its address with variables filled. Only a hash of that is stored."""

    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project

    async def put(
        self, site: str, address: str, title: str, markdown: str, has_pages: bool = False
    ) -> None:
        """Add or replace a page. The next search or sync indexes it, if it has changed."""
        digest = stable_id(title, markdown, has_pages)
        checksum = int(stable_id(address, digest)[:10], 16)
        await self._database.execute(
            "INSERT INTO knowledge_pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (project, site, key) DO UPDATE SET checksum = excluded.checksum,"
            " digest = excluded.digest, title = excluded.title, text = excluded.text,"
            " has_pages = excluded.has_pages"
            " WHERE knowledge_pages.digest != excluded.digest",
            *(self._project, stable_id(site), stable_id(address), checksum, digest, address),
            *(has_pages, title, markdown),
        )

    async def drop(self, site: str, addresses: Collection[str]) -> None:
        for address in addresses:
            sql = f"DELETE {_OF_SITE} AND key = ?"
            await self._database.execute(sql, self._project, stable_id(site), stable_id(address))

    async def checksum(self, site: str) -> int:
        """Return a number that changes whenever the site's pages do."""
        sql = f"SELECT coalesce(sum(checksum), 0) {_OF_SITE}"
        return int((await self._database.fetch(sql, self._project, stable_id(site)))[0][0])

    async def sources(self, site: str) -> list[Source]:
        sql = f"SELECT address, digest {_OF_SITE}"
        found = await self._database.scan(sql, self._project, stable_id(site))
        return [
            Source(
                address,
                document_id(digest, "page"),
                partial(self._read, site, address, digest),
                is_page=True,
            )
            for address, digest in sorted(map(tuple, found))
        ]

    async def _read(self, site: str, address: str, digest: str) -> Text:
        found = await self._database.fetch(
            f"SELECT title, text, has_pages {_OF_SITE} AND key = ? AND digest = ?",
            *(self._project, stable_id(site), stable_id(address), digest),
        )
        if not found:
            raise SourceChanged("The page changed while it was being read. Sync again.")
        return Text(found[0][0], found[0][1], bool(found[0][2]))
