"""What all versions of a project share: the stored index, and the corpora that are in memory."""

from collections.abc import Callable, Collection, Sequence

from deskhand.db import Database
from deskhand.knowledge.corpus import Corpus
from deskhand.knowledge.documents import Documents
from deskhand.knowledge.indexing import index_missing
from deskhand.knowledge.misses import Misses
from deskhand.knowledge.pages import Pages
from deskhand.knowledge.search_models import SearchModels
from deskhand.knowledge.sites import Sites
from deskhand.knowledge.sources import FileSources, Source
from deskhand.knowledge.vectors import sweep_vectors
from deskhand.models import Models
from deskhand.web.single_flight import SingleFlight

_KEPT_CORPORA = 16
_KEPT_PASSAGES = 150_000


class Index:
    def __init__(
        self, database: Database, project: int, clock: Callable[[], float], models: Models
    ) -> None:
        self.clock = clock
        self.documents = Documents(database, project, clock)
        self.pages = Pages(database, project)
        self.sites = Sites(database, project, clock, self.pages)
        self.misses = Misses(database, project, clock)
        self.models = SearchModels(models, self.documents)
        self.file_sources = FileSources()
        self._loading: SingleFlight[Corpus] = SingleFlight()
        self._corpora: dict[str, Corpus] = {}

    async def corpus(self, key: str, sources: Sequence[Source]) -> Corpus:
        """Return the sources' corpus. Indexing goes on even if the caller stops waiting for it."""
        corpus = self._corpora.pop(key, None)
        if corpus is None:
            return await self._loading.share(key, lambda: self._load(key, sources))
        self._corpora[key] = corpus
        return corpus

    def unload(self, key: str) -> None:
        self._corpora.pop(key, None)

    async def unload_if_outdated(self, key: str, ids: Collection[str]) -> None:
        """Its documents may have been swept, or another process may have read one that failed."""
        stored = await self.documents.use(ids)
        readable = {id for id, document in stored.items() if document.passages}
        corpus = self._corpora.get(key)
        if corpus and (len(stored) < len(ids) or corpus.document_ids != readable):
            self.unload(key)

    async def _load(self, key: str, sources: Sequence[Source]) -> Corpus:
        await index_missing(self.documents, sources)
        corpus = await Corpus.load(self.documents, sources)
        kept = self._corpora
        while len(kept) >= _KEPT_CORPORA or sum(c.size for c in kept.values()) > _KEPT_PASSAGES:
            del kept[next(iter(kept))]
        kept[key] = corpus
        return corpus

    async def sweep(self) -> None:
        """Remove the documents and vectors that nothing has used for long."""
        while await self.documents.sweep() or await sweep_vectors(self.documents):
            await self.documents.database.make_way()

    async def close(self) -> None:
        await self.sites.close()
        await self._loading.close()
        await self.models.close()
