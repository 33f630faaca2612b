"""The knowledge of one version of a project: its draft, or a publication."""

import asyncio
import logging
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.knowledge import KnowledgeSettings
from deskhand.errors import InvalidArguments, NotDefined, suggestion
from deskhand.knowledge.corpus import Corpus, SourceStatus, status_of
from deskhand.knowledge.index import Index
from deskhand.knowledge.indexing import OnProgress, index_missing
from deskhand.knowledge.misses import Asker, Misses
from deskhand.knowledge.results import SearchResult
from deskhand.knowledge.site_table import SiteState
from deskhand.knowledge.sites import Site
from deskhand.knowledge.sources import Source
from deskhand.web import Web
from deskhand.web.files import File, Files

log = logging.getLogger(__name__)

_RENEW_SECONDS = 60


@dataclass(frozen=True)
class SyncReport:
    name: str
    documents: int
    """This many files and pages can be searched."""
    passages: int
    indexed: list[str]
    """These sources were new or had changed."""
    failed: dict[str, str]
    """These could not be read, each for this reason."""
    model_problems: dict[str, str] = field(default_factory=dict)
    """Searches go on without `embeddings` or `reranker`, each for this reason."""


@dataclass(frozen=True)
class _Contents:
    """What some names held when it was last looked up."""

    files: Mapping[str, File]
    site_checksums: list[int]
    found_at: float
    sources: list[Source]
    corpus_key: str


class Knowledge:
    def __init__(
        self,
        settings: Mapping[str, KnowledgeSettings],
        files: Files,
        web: Web,
        environment: Environment,
        index: Index,
        misses: Misses | None = None,
    ) -> None:
        """A sandbox gives `misses` of its own."""
        self._misses = misses or index.misses
        self.settings = settings
        self._files = files
        self._web = web
        self._environment = environment
        self._index = index
        self._contents: dict[tuple[str, ...], _Contents] = {}

    def checked_name(self, name: str) -> str:
        if (name := unicodedata.normalize("NFC", name)) not in self.settings:
            advice = suggestion(name, self.settings)
            raise NotDefined(f"There is no knowledge {name!r:.80}. {advice}")
        return name

    def _sites(self, *names: str) -> list[Site]:
        written = dict.fromkeys(site for name in names for site in self.settings[name].sites)
        return [Site(each, self._environment, self._web) for each in written]

    async def site_contents(self, written: str) -> tuple[SiteState, list[str]]:
        """Return how a site's last reading went, and the addresses of its stored pages."""
        address = self._environment.fill_known(written)
        pages = [source.name for source in await self._index.pages.sources(address)]
        return await self._index.sites.table.state(address), pages

    async def sync(self, name: str, on_progress: OnProgress | None = None) -> SyncReport:
        """Read the sites again, and index what has changed or could not be read before."""
        for site in self._sites(name):
            await self._index.sites.read(site, on_progress)
        report, settings = await self.index(name, on_progress, retry=True), self.settings[name]
        if not settings.has_models:
            return report
        problems = await self._index.models.sync(await self.corpus((name,)), settings, on_progress)
        return replace(report, model_problems=problems)

    async def refresh_sites(self) -> None:
        """Read and index the sites whose time has come, unless another replica is doing so."""
        for name, settings in self.settings.items():
            for site in self._sites(name):
                if await self._index.sites.read_if_due(site, settings.refresh):
                    await self.index(name)

    async def search(
        self, names: Sequence[str], query: str, limit: int, asker: Asker | None = None
    ) -> list[SearchResult]:
        """Return the relevant passages, best first. With `asker`, finding none is recorded."""
        if not (query := query[: limits.QUERY_CHARS].strip()):
            raise InvalidArguments("The query is empty. Say what to look for, in a few words.")
        if sites := self._sites(*names):
            await asyncio.gather(*map(self._index.sites.read_if_new, sites))
        found = [await self._search(group, query, limit) for group in self._sharing_models(names)]
        in_turn = [result for rank in zip_longest(*found) for result in rank if result]
        if not in_turn and asker:
            await self._misses.record(names, query, asker)
        return list(dict.fromkeys(in_turn))[:limit]

    def _sharing_models(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """Group the names that can be searched as one, since they use the same models."""
        groups: dict[object, list[str]] = {}
        for name in names:
            settings = self.settings[name]
            groups.setdefault((settings.embeddings, settings.reranker), []).append(name)
        return [tuple(group) for group in groups.values()]

    async def _search(self, names: tuple[str, ...], query: str, limit: int) -> list[SearchResult]:
        from deskhand.knowledge.ranking import rank

        corpus = await self.corpus(names)
        positions = await rank(corpus, self.settings[names[0]], self._index.models, query, limit)
        return await corpus.results(positions)

    async def corpus(self, names: tuple[str, ...]) -> Corpus:
        """Return what these names hold now. What the index lacks is indexed first."""
        contents = await self._look_up(names, await self._files.recent_listing())
        corpus = await self._index.corpus(contents.corpus_key, contents.sources)
        self._index.models.prepare(corpus, self.settings[names[0]])
        return corpus

    async def prepare_models(self) -> None:
        """Start to load the models and to embed what lacks a vector, ahead of any search."""
        for name, settings in self.settings.items():
            if settings.has_models:
                await self.corpus((name,))

    async def model_problems(self, name: str) -> dict[str, str]:
        if not (settings := self.settings[name]).has_models:
            return {}
        return self._index.models.problems(await self.corpus((name,)), settings)

    async def index(
        self, name: str, on_progress: OnProgress | None = None, *, retry: bool = False
    ) -> SyncReport:
        """Index what is new or has changed. With `retry`, also what could not be read before."""
        files, documents = await self._files.listing(), self._index.documents
        contents = await self._look_up((name,), files)
        ids = [source.document for source in contents.sources]
        if retry:
            await documents.forget_failures(ids)
        indexed = await index_missing(documents, contents.sources, on_progress)
        stored = await documents.use(ids)
        listed = [(each, status_of(each, stored.get(each.document))) for each in contents.sources]
        read = [(source, status) for source, status in listed if not status.error]
        new = [source.name for source, _ in read if source.document in indexed]
        if new:
            self._index.unload(contents.corpus_key)
        failed = {status.source: status.error for _, status in listed if status.error}
        for site in self._sites(name):
            failed |= await self._index.sites.failures(site)
        failed |= self.settings[name].unmatched(files)
        passages = sum(status.passages for _, status in read)
        return SyncReport(name, len(read), passages, new, failed)

    async def index_all(self, *, retry: bool = False) -> None:
        """Index what any name lacks, and log the files that have just proved unreadable.

        With `retry`, those that could not be read before are tried, and so logged, again.
        """
        if not self.settings:
            return
        documents = self._index.documents
        sources = (await self._look_up(tuple(self.settings), await self._files.listing())).sources
        if retry:
            await documents.forget_failures([source.document for source in sources])
        stored = await documents.use(await index_missing(documents, sources))
        for source in sources:
            if (document := stored.get(source.document)) and document.error:
                log.warning("%s cannot be searched. %s", source.name, document.error)

    async def sources(self, name: str) -> list[SourceStatus]:
        """List a knowledge's files and pages, with what was read of each or why nothing was."""
        sources = (await self._look_up((name,), await self._files.listing())).sources
        await index_missing(self._index.documents, sources)
        stored = await self._index.documents.use([source.document for source in sources])
        return [status_of(source, stored.get(source.document)) for source in sources]

    async def indexed_so_far(self, name: str) -> list[tuple[Source, SourceStatus | None]]:
        """List the same without waiting. What is not indexed yet has no status."""
        sources = (await self._look_up((name,), await self._files.listing())).sources
        stored = await self._index.documents.use([source.document for source in sources])
        return [
            (each, status_of(each, stored[each.document]) if each.document in stored else None)
            for each in sources
        ]

    async def _look_up(self, names: tuple[str, ...], files: Mapping[str, File]) -> _Contents:
        index, known = self._index, self._contents.get(names)
        sites = list(dict.fromkeys(site.address for site in self._sites(*names)))
        checksums, now = [await index.pages.checksum(site) for site in sites], index.clock()
        if (
            known
            and known.files is files
            and known.site_checksums == checksums
            and now < known.found_at + _RENEW_SECONDS
        ):
            return known
        holders = [self.settings[name] for name in names]
        sources = await index.file_sources.of(
            {path: file for path, file in files.items() if any(h.holds_file(path) for h in holders)}
        )
        for site in sites:
            sources += await index.pages.sources(site)
        key = Corpus.key(sources)
        await index.unload_if_outdated(key, {source.document for source in sources})
        if known and known.corpus_key != key:
            index.unload(known.corpus_key)
        self._contents[names] = _Contents(files, checksums, now, sources, key)
        return self._contents[names]
