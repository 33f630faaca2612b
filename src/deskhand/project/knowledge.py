"""`Project.knowledge`: indexing and searching, in the version that the project has in use."""

from deskhand import limits
from deskhand.errors import InvalidArguments
from deskhand.knowledge import Knowledge, SearchResult, SyncReport
from deskhand.knowledge.corpus import SourceStatus
from deskhand.knowledge.indexing import OnProgress
from deskhand.knowledge.misses import UnansweredQuestion
from deskhand.knowledge.syncs import Syncs
from deskhand.project.runtimes import Runtimes


class ProjectKnowledge:
    """With `draft`, a method uses the folder as it is now, whatever is published."""

    def __init__(self, runtimes: Runtimes) -> None:
        self._runtimes = runtimes
        self._index = runtimes.knowledge_index
        self.syncs = Syncs()

    async def sync(
        self, name: str | None = None, *, on_progress: OnProgress | None = None, draft: bool = False
    ) -> list[SyncReport]:
        """Read the sites of one knowledge, or of all, and index what changed or had failed."""
        knowledge = await self.version(draft=draft)
        names = list(knowledge.settings) if name is None else [knowledge.checked_name(name)]
        reports = [await knowledge.sync(each, on_progress) for each in names]
        await self._index.sweep()
        return reports

    async def tidy(self) -> None:
        """Index what the version in use lacks, as after an upgrade, and drop what nothing uses."""
        await (await self.version()).index_all()
        await self._index.sweep()

    async def search(
        self, name: str, query: str, limit: int = limits.KNOWLEDGE_RESULTS, *, draft: bool = False
    ) -> list[SearchResult]:
        """Return the relevant passages, best first."""
        if not 1 <= limit <= limits.KNOWLEDGE_MOST_RESULTS:
            raise InvalidArguments(f"The limit must be from 1 to {limits.KNOWLEDGE_MOST_RESULTS}.")
        knowledge = await self.version(draft=draft)
        return await knowledge.search([knowledge.checked_name(name)], query, limit)

    async def sources(self, name: str, *, draft: bool = False) -> list[SourceStatus]:
        """List a knowledge's files and pages, with what was read of each or why nothing was."""
        knowledge = await self.version(draft=draft)
        return await knowledge.sources(knowledge.checked_name(name))

    async def model_problems(self, name: str, *, draft: bool = False) -> dict[str, str]:
        """Say why `embeddings` or `reranker` does not fully serve this process's searches now."""
        knowledge = await self.version(draft=draft)
        return await knowledge.model_problems(knowledge.checked_name(name))

    async def unanswered(
        self, name: str | None = None, limit: int = 100
    ) -> list[UnansweredQuestion]:
        """Return what agents and processes looked for and did not find, the most asked first."""
        return await self._index.misses.questions(name, limit)

    async def dismiss(self, question: str) -> None:
        """Take an unanswered question off the list, by its id."""
        await self._index.misses.dismiss(question)

    async def refresh_sites(self) -> None:
        """Read the sites that are due. A worker calls this regularly."""
        await (await self.version()).refresh_sites()
        await self._index.sites.table.sweep()

    async def prepare_models(self) -> None:
        """Embed in the background what a publication or a site has added. A worker calls this."""
        await (await self.version()).prepare_models()

    async def version(self, *, draft: bool = False) -> Knowledge:
        runtime = self._runtimes.fresh_draft() if draft else await self._runtimes.current()
        return runtime.tools.knowledge
