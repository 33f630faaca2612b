"""The documents that one search looks through. Each passage has a position in it, from 0."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from deskhand.ids import stable_id
from deskhand.knowledge.documents import Document, Documents
from deskhand.knowledge.results import SearchResult
from deskhand.knowledge.sources import Source
from deskhand.knowledge.splitting import Passage

if TYPE_CHECKING:
    from deskhand.knowledge.word_index import WordIndex


@dataclass(frozen=True)
class SourceStatus:
    source: str
    title: str
    passages: int
    error: str | None
    """This says why it could not be read."""
    is_page: bool


def status_of(source: Source, document: Document | None) -> SourceStatus:
    if document is None:
        error = "It changed while it was being read. Sync again."
        return SourceStatus(source.name, "", 0, error, source.is_page)
    title = document.title or (source.name if source.is_page else PurePosixPath(source.name).stem)
    return SourceStatus(source.name, title, document.passages, document.error, source.is_page)


class Corpus:
    """A corpus never changes. Once any of its sources has, a new one is loaded."""

    def __init__(
        self, documents: Documents, entries: Sequence[tuple[str, SourceStatus]], words: "WordIndex"
    ) -> None:
        self.words = words
        self._documents = documents
        self._entries = entries
        self._starts = [0, *accumulate(status.passages for _, status in entries)]
        self.size = self._starts[-1]
        self.document_ids = frozenset(id for id, _ in entries)

    @staticmethod
    def key(sources: Sequence[Source]) -> str:
        return stable_id([(source.name, source.document) for source in sources])

    @classmethod
    async def load(cls, documents: Documents, sources: Sequence[Source]) -> "Corpus":
        """Load the sources that are indexed. Of those with the same content, the first is given."""
        from deskhand.knowledge.word_index import WordIndex

        first = {source.document: source for source in reversed(sources)}
        stored, postings = await documents.use(first), await documents.postings(first)
        entries = [
            (id, status_of(source, stored[id]))
            for id, source in reversed(first.items())
            if id in stored and id in postings and stored[id].passages
        ]
        parts = [(status.source, status.passages, postings[id]) for id, status in entries]
        return cls(documents, entries, await asyncio.to_thread(WordIndex, parts))

    async def hashes(self) -> list[str]:
        """Return the hash of each passage, by position."""
        found = await self._documents.hashes([id for id, _ in self._entries])
        return [found.get((id, n), "") for id, each in self._entries for n in range(each.passages)]

    async def passages(self, positions: Sequence[int]) -> dict[int, Passage]:
        """Return the passages at these positions, in the order given."""
        keys = {position: self._key(position) for position in positions}
        found = await self._documents.passages(keys.values())
        return {position: found[key] for position, key in keys.items() if key in found}

    async def results(self, positions: Sequence[int]) -> list[SearchResult]:
        results = []
        for position, passage in (await self.passages(positions)).items():
            _, status = self._entries[bisect_right(self._starts, position) - 1]
            results.append(SearchResult(status.source, status.title, passage.text, passage.page))
        return results

    def _key(self, position: int) -> tuple[str, int]:
        entry = bisect_right(self._starts, position) - 1
        return self._entries[entry][0], position - self._starts[entry]
