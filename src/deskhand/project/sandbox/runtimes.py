"""Wires a version to a sandbox's own tables, and to the stand-ins for the world outside."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from deskhand.agents.tracing import Tracing
from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.config.models import ModelSetting
from deskhand.conversations.log import Log
from deskhand.knowledge import Knowledge
from deskhand.knowledge.misses import Misses
from deskhand.processes.runtime import Runtime
from deskhand.project.runtimes import Runtimes
from deskhand.project.sandbox import versions
from deskhand.project.sandbox.clock import SandboxClock
from deskhand.project.sandbox.outside import Outside, ReadingBrowser, RecordedMcp
from deskhand.project.sandbox.versions import Version
from deskhand.publications import Publication
from deskhand.records import Records
from deskhand.web.files import Files

if TYPE_CHECKING:
    from deskhand.models.metering import Meter


class SandboxRuntimes(Runtimes):
    """All that `Runtimes` stores goes under the id of its store, which is here the sandbox's."""

    def __init__(
        self,
        parent: Runtimes,
        version: Version,
        files: Files,
        records: Records,
        clock: SandboxClock,
        outside: Outside,
        model: ModelSetting | None,
    ) -> None:
        self._parent = parent
        self._version = version
        self._files = files
        self._records = records
        self._clock = clock
        self._outside = outside
        self._model = model
        self.meters: list[Meter] = []
        store = outside.store
        log = Log(store.database, store.project, store.clock)
        super().__init__(
            parent._name, parent._folder, outside.environment, store, log, parent._versions
        )
        self.runs.before_starting = parent.runs.keep_executor

    def _open_services(self) -> None:
        parent = self._parent
        self._models, self._function_runner = parent._models, parent._function_runner
        self.knowledge_index = parent.knowledge_index
        self._tracing = Tracing(Environment({}))

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            for _, web in self._webs:
                stack.push_async_callback(web.close)
            stack.push_async_callback(self.messaging.close)
            stack.push_async_callback(self.runs.close)

    async def _in_use(self, draft: bool = False) -> Publication | None:
        return None

    async def of_publication(self, publication: Publication | None) -> Runtime:
        return await self.of(self._version.id)

    async def _load(self, snapshot: str) -> tuple[Definition, Files]:
        definition = self._version.definition
        if snapshot != self._version.id:
            definition = await versions.load(self._store, snapshot)
        return versions.with_model(definition, self._model), self._files

    def _runtime(
        self, definition: Definition, snapshot: Callable[[], Awaitable[str]], files: Files
    ) -> Runtime:
        parent, outside, store = self._parent, self._outside, self._store
        settings, real_web = definition.settings, parent._web(definition.settings)
        misses = Misses(store.database, store.project, store.clock)
        return self._wire(
            definition,
            snapshot,
            files,
            self._records,
            Knowledge(
                settings.knowledge, files, real_web, self._environment, self.knowledge_index, misses
            ),
            ReadingBrowser(parent._browser(settings.browser, real_web), outside),
            RecordedMcp(parent._mcp(settings.mcp_servers), outside),
            outside.send,
            timer=self._clock,
            stand_in_http=outside.request,
            meters=self.meters,
        )
