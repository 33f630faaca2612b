"""The stored index. A document is named by its content, so it never changes once it is written.

Each is written and removed in one transaction. Replicas that index the same one write the same
rows, and the first to commit is kept.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from deskhand import limits
from deskhand.db import Bulk, Database, Row
from deskhand.knowledge.splitting import Passage

_IDS_AT_ONCE = 500
_SWEPT_AT_ONCE = 20

_ADD_DOCUMENTS = Bulk(
    "INSERT INTO knowledge_documents SELECT * FROM {rows} WHERE true"
    " ON CONFLICT DO NOTHING RETURNING id",
    project="bigint",
    id="text",
    used_at="float8",
    passages="bigint",
    title="text",
    error="text",
)
_ADD_PASSAGES = Bulk(
    "INSERT INTO knowledge_passages SELECT * FROM {rows}",
    project="bigint",
    document="text",
    number="bigint",
    hash="text",
    page="bigint",
    section="text",
    text="text",
)
_ADD_POSTINGS = Bulk(
    "INSERT INTO knowledge_postings SELECT * FROM {rows}",
    project="bigint",
    document="text",
    postings="bytea",
)
_PASSAGES = Bulk(
    "SELECT p.document, p.number, p.text, p.section, p.page FROM {rows} JOIN knowledge_passages p"
    " ON p.project = given.project AND p.document = given.document AND p.number = given.number",
    project="bigint",
    document="text",
    number="bigint",
)


class Document(NamedTuple):
    id: str
    title: str
    passages: int
    error: str | None
    """This says why it could not be read."""


@dataclass(frozen=True)
class NewDocument:
    id: str
    title: str = ""
    passages: Sequence[Passage] = field(default_factory=list)
    postings: bytes = b""
    error: str | None = None


class Documents:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self.database = database
        self.project = project
        self.clock = clock

    async def use(self, ids: Collection[str]) -> dict[str, Document]:
        """Return those that are stored, and keep them from the sweep."""
        select = "SELECT id, title, passages, error, used_at FROM knowledge_documents"
        found, now = await self._scan(select, "id", ids), self.clock()
        old = [row[0] for row in found if row[4] < now - limits.KNOWLEDGE_UNUSED_SECONDS / 2]
        for marks, some in batches(old):
            sql = "UPDATE knowledge_documents SET used_at = ? WHERE project = ? AND id IN "
            await self.database.execute(sql + marks, now, self.project, *some)
        return {row[0]: Document(row[0], row[1], row[2], row[3]) for row in found}

    async def add(self, documents: Sequence[NewDocument]) -> None:
        project, now = self.project, self.clock()
        # Two writers that take the rows in one order cannot deadlock.
        documents = sorted(documents, key=lambda each: each.id)
        rows = [(project, d.id, now, len(d.passages), d.title, d.error) for d in documents]
        async with self.database.transaction() as transaction:
            added = {row[0] for row in await transaction.fetch_bulk(_ADD_DOCUMENTS, rows)}
            new = [each for each in documents if each.id in added]
            passages = [
                (project, each.id, number, p.hash, p.page, p.section, p.text)
                for each in new
                for number, p in enumerate(each.passages)
            ]
            postings = [(project, each.id, each.postings) for each in new]
            await transaction.execute_together((_ADD_PASSAGES, passages), (_ADD_POSTINGS, postings))

    async def postings(self, ids: Collection[str]) -> dict[str, bytes]:
        select = "SELECT document, postings FROM knowledge_postings"
        return {row[0]: row[1] for row in await self._scan(select, "document", ids)}

    async def hashes(self, ids: Collection[str]) -> dict[tuple[str, int], str]:
        """Return the hash of each passage of these documents, by its document and number."""
        select = "SELECT document, number, hash FROM knowledge_passages"
        return {(row[0], row[1]): row[2] for row in await self._scan(select, "document", ids)}

    async def passages(self, keys: Collection[tuple[str, int]]) -> dict[tuple[str, int], Passage]:
        found = await self.database.fetch_bulk(_PASSAGES, [(self.project, *key) for key in keys])
        return {(row[0], row[1]): Passage(row[2], row[3], row[4]) for row in found}

    async def forget_failures(self, ids: Collection[str]) -> None:
        """Remove those that could not be read, so that they are tried again."""
        failed = [each.id for each in (await self.use(ids)).values() if each.error]
        for marks, some in batches(failed):
            await self._remove(f"error IS NOT NULL AND id IN {marks}", *some)

    async def sweep(self) -> bool:
        """Remove some that nothing has used for long. Say whether there may be more."""
        unused, before = "used_at < ?", self.clock() - limits.KNOWLEDGE_UNUSED_SECONDS
        found = await self.database.fetch(
            f"SELECT id FROM knowledge_documents WHERE project = ? AND {unused} LIMIT ?",
            *(self.project, before, _SWEPT_AT_ONCE),
        )
        for marks, some in batches([row[0] for row in found]):
            await self._remove(f"{unused} AND id IN {marks}", before, *some)
        return len(found) == _SWEPT_AT_ONCE

    async def _remove(self, condition: str, *parameters: object) -> None:
        async with self.database.transaction() as transaction:
            sql = f"DELETE FROM knowledge_documents WHERE project = ? AND {condition} RETURNING id"
            for (id,) in await transaction.execute(sql, self.project, *parameters):
                for table in ("knowledge_passages", "knowledge_postings"):
                    sql = f"DELETE FROM {table} WHERE project = ? AND document = ?"
                    await transaction.execute(sql, self.project, id)

    async def _scan(self, select: str, column: str, ids: Collection[str]) -> list[Row]:
        found: list[Row] = []
        for marks, some in batches(sorted(set(ids))):
            sql = f"{select} WHERE project = ? AND {column} IN {marks}"
            found += await self.database.scan(sql, self.project, *some)
        return found


def batches(ids: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Give the ids some at a time, each time with the marks that stand for them in SQL."""
    for start in range(0, len(ids), _IDS_AT_ONCE):
        some = ids[start : start + _IDS_AT_ONCE]
        yield f"({', '.join('?' * len(some))})", some
