"""The stored vectors. Each is named by its model and its passage's hash, so it never changes."""

from collections.abc import Collection, Mapping

from deskhand import limits
from deskhand.db import Bulk
from deskhand.knowledge.documents import Documents, batches

_SWEPT_AT_ONCE = 500

_ADD = Bulk(
    "INSERT INTO knowledge_vectors SELECT * FROM {rows} WHERE true ON CONFLICT DO NOTHING",
    project="bigint",
    model="text",
    hash="text",
    used_at="float8",
    vector="bytea",
)


class Vectors:
    def __init__(self, documents: Documents, model: str) -> None:
        self._database = documents.database
        self._clock = documents.clock
        self._key = documents.project, model

    async def use(self, hashes: Collection[str]) -> dict[str, bytes]:
        """Return those that are stored, and keep them from the sweep."""
        vectors, now = {}, self._clock()
        for marks, some in batches(sorted(hashes)):
            these = f"WHERE project = ? AND model = ? AND hash IN {marks}"
            select = f"SELECT hash, vector, used_at FROM knowledge_vectors {these}"
            found = await self._database.scan(select, *self._key, *some)
            if any(row[2] < now - limits.KNOWLEDGE_UNUSED_SECONDS / 2 for row in found):
                update = f"UPDATE knowledge_vectors SET used_at = ? {these}"
                await self._database.execute(update, now, *self._key, *some)
            vectors.update({row[0]: row[1] for row in found})
        return vectors

    async def add(self, vectors: Mapping[str, bytes]) -> None:
        # Two writers that take the rows in one order cannot deadlock.
        rows = [(*self._key, hash, self._clock(), vectors[hash]) for hash in sorted(vectors)]
        async with self._database.transaction() as transaction:
            await transaction.execute_together((_ADD, rows))

    async def keep_only(self, size_bytes: int) -> None:
        """Remove those of another size, which another model made under this one's name."""
        await self._database.execute(
            "DELETE FROM knowledge_vectors WHERE project = ? AND model = ? AND length(vector) != ?",
            *(*self._key, size_bytes),
        )


async def sweep_vectors(documents: Documents) -> bool:
    """Remove some that nothing has used for long. Say whether there may be more."""
    unused = "FROM knowledge_vectors WHERE project = ? AND used_at < ?"
    given = documents.project, documents.clock() - limits.KNOWLEDGE_UNUSED_SECONDS
    found = await documents.database.fetch(f"SELECT hash {unused} LIMIT ?", *given, _SWEPT_AT_ONCE)
    for marks, some in batches([row[0] for row in found]):
        await documents.database.execute(f"DELETE {unused} AND hash IN {marks}", *given, *some)
    return len(found) == _SWEPT_AT_ONCE
