"""Wires each version of a project's files, the draft or a snapshot, to its capabilities."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from deskhand import limits
from deskhand.agents.exchanges import Responder, TurnRequest, TurnResult
from deskhand.agents.tracing import Tracing
from deskhand.config.browser import BrowserSettings
from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer
from deskhand.config.models import ModelSetting
from deskhand.config.settings import ProjectSettings
from deskhand.config.web import EXTRACT
from deskhand.conversations import history
from deskhand.conversations.log import Log
from deskhand.functions import FunctionRunner
from deskhand.knowledge import Knowledge
from deskhand.knowledge.index import Index
from deskhand.models import Models
from deskhand.processes.run_table import RunTable
from deskhand.processes.runs import Runs
from deskhand.processes.runtime import HandoffRequest, Notification, Runtime
from deskhand.project.files import files_in_folder, files_in_snapshot
from deskhand.project.messaging import Messaging
from deskhand.project.versions import Versions
from deskhand.publications import Publication
from deskhand.records import Author, Records, Store
from deskhand.tools.browser import BrowserDriver
from deskhand.tools.factory import Caller, ToolFactory
from deskhand.tools.mcp import McpSources
from deskhand.tools.mcp.sources import ToolSource
from deskhand.tools.memory import Memory
from deskhand.web import Web
from deskhand.web.browser import Browsers
from deskhand.web.files import Files

Settings = TypeVar("Settings")
Part = TypeVar("Part")

_KEPT_RUNTIMES = 32
# A Web reads each of these once.
_WEB_VARIABLES = ("DESKHAND_ALLOW_HOSTS", "JINA_API_KEY", "JINA_READER_URL", "BROWSE_URL_MAX_CHARS")


def _shared(
    made: list[tuple[Settings, Part]], settings: Settings, make: Callable[[], Part]
) -> Part:
    for known, part in made:
        if known == settings:
            return part
    made.append((settings, make()))
    return made[-1][1]


class Runtimes:
    def __init__(
        self,
        name: str,
        folder: Path,
        environment: Environment,
        store: Store,
        log: Log,
        versions: Versions,
    ) -> None:
        self._name = name
        self._folder = folder
        self._environment = environment
        self._store = store
        self._versions = versions
        self._open_services()
        # Versions with equal settings share their connections.
        self._webs: list[tuple[object, Web]] = []
        self._mcp_sources: list[tuple[Mapping[str, McpServer], McpSources]] = []
        self._browsers: list[tuple[tuple[BrowserSettings, Web], Browsers]] = []
        self._by_snapshot: dict[str, Runtime] = {}
        self._draft: Runtime | None = None
        self._revision = environment.revision
        self.memory = Memory(store.database, store.project, store.clock)
        self.run_table = RunTable(store.database, store.project)
        self.runs = Runs(self.run_table, self.of, self.current)
        self.messaging = Messaging(
            name,
            environment,
            log,
            self._settings,
            self.responder,
            self.runs.heartbeat,
            self.run_table,
            self.current,
            partial(self.runs.settle, seconds=limits.TOOL_SECONDS),
        )

    def _open_services(self) -> None:
        store = self._store
        self._models = Models(self._environment, self._folder)
        self._tracing = Tracing(self._environment)
        self._function_runner = FunctionRunner()
        self.knowledge_index = Index(store.database, store.project, store.clock, self._models)

    @property
    def models(self) -> Models:
        return self._models

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            shared = [web.close for _, web in self._webs] + [m.close for _, m in self._mcp_sources]
            shared += [browsers.close for _, browsers in self._browsers] + [
                self.messaging.close,
                self._tracing.close,
            ]
            # Last in, first out: the runs stop before what they use.
            for closing in (
                *shared,
                self._models.close,
                self.knowledge_index.close,
                self._function_runner.close,
                self.runs.close,
            ):
                stack.push_async_callback(closing)

    async def current(self) -> Runtime:
        """Return the version on which a new turn or run begins."""
        return await self.of_publication(await self._in_use())

    async def _in_use(self, draft: bool = False) -> Publication | None:
        if draft:
            self._versions.reread_draft()
        return None if draft else await self._versions.in_use()

    async def of_publication(self, publication: Publication | None) -> Runtime:
        return await self.of(publication.snapshot) if publication else self.draft

    async def responder(self, agent: str, *, draft: bool = False) -> Responder:
        """Return an agent of the version in use, or with `draft`, of the folder as it is now."""
        publication = await self._in_use(draft)
        runtime = await self.of_publication(publication)

        async def take_turn(request: TurnRequest) -> TurnResult:
            author = Author(agent=agent, conversation=request.conversation)
            caller = Caller(agent, request.history.customer, author, began=request.began)
            return await runtime.turn(caller, request.history.asked).in_conversation(request)

        number = publication.number if publication else None
        return Responder(
            agent, runtime.definition.settings, runtime.reader(agent), number, take_turn
        )

    async def _settings(self) -> ProjectSettings:
        return (await self.current()).definition.settings

    def _follow_environment(self) -> None:
        """Wire each version again once `.env` has changed. What it does not touch is shared."""
        if (revision := self._environment.revision) != self._revision:
            self._by_snapshot, self._draft, self._revision = {}, None, revision

    @property
    def draft(self) -> Runtime:
        self._follow_environment()
        draft = self._versions.draft
        if self._draft is None or self._draft.definition is not draft.definition:
            save = partial(self._versions.save, draft)
            self._draft = self._runtime(draft.definition, save, files_in_folder(self._folder))
        return self._draft

    def fresh_draft(self) -> Runtime:
        """Return the folder as it is now."""
        self._versions.reread_draft()
        return self.draft

    async def of(self, snapshot: str) -> Runtime:
        async def named() -> str:
            return snapshot

        self._follow_environment()
        if snapshot not in self._by_snapshot:
            definition, files = await self._load(snapshot)
            self._by_snapshot.setdefault(snapshot, self._runtime(definition, named, files))
        # The least recently used goes. It owns nothing to close, so work that has it goes on.
        runtime = self._by_snapshot[snapshot] = self._by_snapshot.pop(snapshot)
        if len(self._by_snapshot) > _KEPT_RUNTIMES:
            del self._by_snapshot[next(iter(self._by_snapshot))]
        return runtime

    async def _load(self, snapshot: str) -> tuple[Definition, Files]:
        definition = await self._versions.definition(snapshot)
        return definition, files_in_snapshot(self._versions.snapshots, snapshot)

    async def close_browsers_of(self, customer: str) -> None:
        for _, browsers in self._browsers:
            await browsers.erase_customer(customer)

    def _web(self, project: ProjectSettings) -> Web:
        settings = project.web
        store, model = self._store, settings.summarizer
        summarizer = None if model == EXTRACT else partial(self._summarize, model)
        parts = (store.database, store.project, settings, self._environment, store.clock)
        filled = self._environment.fill_known(settings.model_dump_json())
        key = (settings, project.locale, filled, *map(self._environment.get, _WEB_VARIABLES))
        return _shared(self._webs, key, lambda: Web(*parts, summarizer, project.locale))

    def _browser(self, settings: BrowserSettings, web: Web) -> Browsers:
        make = partial(Browsers, settings, self._environment, web)
        return _shared(self._browsers, (settings, web), make)

    async def _summarize(self, model: ModelSetting, text: str, query: str, budget: int) -> str:
        from deskhand.models.summary import summarize_with

        return await summarize_with(self._models, model, text, query, budget)

    def _mcp(self, servers: Mapping[str, McpServer]) -> McpSources:
        make = partial(McpSources, servers, self._environment, self._folder)
        return _shared(self._mcp_sources, servers, make)

    def _runtime(
        self, definition: Definition, snapshot: Callable[[], Awaitable[str]], files: Files
    ) -> Runtime:
        settings, web = definition.settings, self._web(definition.settings)
        return self._wire(
            definition,
            snapshot,
            files,
            Records(self._store),
            Knowledge(settings.knowledge, files, web, self._environment, self.knowledge_index),
            self._browser(settings.browser, web),
            self._mcp(settings.mcp_servers),
            partial(self.messaging.send, settings),
        )

    def _wire(
        self,
        definition: Definition,
        snapshot: Callable[[], Awaitable[str]],
        files: Files,
        records: Records,
        knowledge: Knowledge,
        browsers: BrowserDriver,
        mcp: ToolSource,
        send: Callable[[Notification], Awaitable[int]],
        **of_sandbox: Any,
    ) -> Runtime:
        """Build a runtime. All that reaches beyond this store's own rows is an argument."""

        async def run_process(
            name: str, caller: Caller, input: dict[str, Any], call_id: str | None
        ) -> Any:
            return await self.runs.as_tool(runtime, name, caller, input, call_id)

        async def hand_off_for_agent(
            caller: Caller, reason: str, key: str | None
        ) -> dict[str, Any]:
            return await hand_off(
                HandoffRequest(
                    *(caller.author.conversation, caller.customer, reason, caller.agent, key),
                    began=caller.began,
                    depth=caller.depth,
                    from_model=True,
                )
            )

        hand_off = partial(self.messaging.handoffs.hand_off, definition)
        tools = ToolFactory(
            definition,
            records if self._store.on else None,
            self._web(definition.settings),
            files,
            knowledge,
            browsers,
            self.memory,
            self._function_runner,
            mcp,
            run_process,
            hand_off_for_agent,
            self._store.clock,
        )
        load = partial(history.load, self.messaging.log)
        runtime = Runtime(
            definition,
            self._environment,
            records,
            self._models,
            tools,
            self._store.clock,
            self._tracing,
            send,
            self.messaging.charge,
            hand_off,
            load,
            snapshot,
            self.messaging.confirm,
            self.messaging.identify,
            **of_sandbox,
        )
        return runtime
