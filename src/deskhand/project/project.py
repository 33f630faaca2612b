"""An open project."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deskhand.accounts.tokens import Tokens
from deskhand.agents.replies import OnEvent, Reply
from deskhand.background import repeat, stop
from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.conversations import removal
from deskhand.conversations.desk import Desk
from deskhand.conversations.log import Log
from deskhand.conversations.overview import Overview
from deskhand.conversations.transcripts import Transcripts
from deskhand.db import open_database
from deskhand.errors import DeskhandError, InvalidProject
from deskhand.ids import optional_id
from deskhand.project import identity
from deskhand.project.validation import Draft
from deskhand.project.versions import Versions
from deskhand.publications import FileChange, Pruned, Publication, Rollback
from deskhand.records import Author, Records, Store, upkeep
from deskhand.scenarios.table import ScenarioTable

if TYPE_CHECKING:
    from pydantic_ai import AbstractToolset

    from deskhand.accounts import Accounts
    from deskhand.conversations.handoffs import Handoffs
    from deskhand.processes import Run
    from deskhand.processes.runs import Runs
    from deskhand.project.channel_editor import ChannelEditor
    from deskhand.project.customers import Customers
    from deskhand.project.draft_files import DraftFiles
    from deskhand.project.editor import Editor
    from deskhand.project.knowledge import ProjectKnowledge
    from deskhand.project.knowledge_editor import KnowledgeEditor
    from deskhand.project.messaging import Messaging
    from deskhand.project.runtimes import Runtimes
    from deskhand.project.sandbox import Sandbox, Sandboxes
    from deskhand.project.scenarios import Scenarios
    from deskhand.tools.memory import Memory
    from deskhand.tools.toolbox import Toolbox, ToolResult
    from deskhand.web import Web

log = logging.getLogger(__name__)

_TIDY_SECONDS = 10
_INDEX_SECONDS = 3600
_ASK_SECONDS = 0.5
_SITES_SECONDS = 2
_EMBED_SECONDS = 5


class Project:
    """A project's records, agents, processes and publications. Get one with `Project.open`."""

    def __init__(
        self,
        name: str,
        folder: Path,
        environment: Environment,
        store: Store,
        versions: Versions,
        stack: AsyncExitStack,
    ) -> None:
        self.name = name
        self.records = Records(store)
        self._log = Log(store.database, store.project, store.clock)
        self.transcripts = Transcripts(self._log)
        self.overview = Overview(self._log)
        self.desk = Desk(self._log)
        self.tokens = Tokens(store.database, store.project)
        self._folder = folder
        self.environment = environment
        self._store = store
        self._versions = versions
        self._stack = stack
        versions.before_going_live = self._index_knowledge

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        folder: str | os.PathLike[str] = ".",
        *,
        published: bool = False,
        env: Mapping[str, str] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> AsyncIterator["Project"]:
        """Open the draft in a folder, or with `published`, whichever publication is live.

        `env` goes over the environment and `.env`.
        """
        folder = Path(folder).absolute()
        draft = Draft(folder)
        name = draft.name if published else draft.definition.settings.name
        environment = Environment.of_folder(folder, env)
        async with cls._opened(name, folder, draft, environment, published, clock) as project:
            yield project

    @classmethod
    def connect(
        cls, name: str, *, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager["Project"]:
        """Open a published project by its name, in `DESKHAND_DATABASE_URL`, with no folder."""
        environment = Environment.of_folder(Path.cwd(), env)
        if not environment.get("DESKHAND_DATABASE_URL"):
            raise InvalidProject(
                "Set DESKHAND_DATABASE_URL to the database that holds the project."
            )
        return cls._opened(name, Path.cwd(), None, environment, True, time.time)

    @classmethod
    @asynccontextmanager
    async def _opened(
        cls,
        name: str,
        folder: Path,
        draft: Draft | None,
        environment: Environment,
        published: bool,
        clock: Callable[[], float],
    ) -> AsyncIterator["Project"]:
        async with AsyncExitStack() as stack:
            url = identity.database_url(folder, environment)
            database = await stack.enter_async_context(await open_database(url))
            project = await (
                identity.identify(database, folder, name)
                if draft
                else identity.known(database, name)
            )
            store = await Store.open(database, project, clock, on=environment.datastore_on)
            stack.push_async_callback(store.close)
            versions = Versions(folder, draft, store, published)
            if not published:
                await versions.follow_draft_data()
            await stack.enter_async_context(upkeep.sweeping(store))
            await stack.enter_async_context(versions.pruning_regularly())
            opened = cls(name, folder, environment, store, versions, stack)
            try:
                yield opened
            finally:
                # A test in the background must stop before anything that it uses.
                if "scenarios" in vars(opened):
                    await opened.scenarios.close()

    @cached_property
    def _runtimes(self) -> "Runtimes":
        from deskhand.project.runtimes import Runtimes

        runtimes = Runtimes(
            self.name, self._folder, self.environment, self._store, self._log, self._versions
        )
        self._stack.push_async_callback(runtimes.close)
        return runtimes

    @cached_property
    def accounts(self) -> "Accounts":
        from deskhand.accounts import Accounts

        return Accounts(self._store.database, self._store.project, self._store.clock)

    @cached_property
    def editor(self) -> "Editor":
        from deskhand.project.editor import Editor

        return Editor(self._folder, self._versions, self._store)

    @cached_property
    def draft_files(self) -> "DraftFiles":
        from deskhand.project.draft_files import DraftFiles

        return DraftFiles(self.name, self._folder, self._versions, self.environment)

    async def definition(self, *, of: "Run | None" = None) -> Definition:
        """Return the definition that a run has, or the one on which a run would begin now."""
        return (
            await (self._runtimes.of(of.snapshot) if of else self._runtimes.current())
        ).definition

    async def check_writable(self) -> None:
        """Raise `StorageUnavailable` if the database takes no writes now."""
        await self._store.database.check_writable()

    async def web(self) -> "Web":
        return (await self._runtimes.current()).tools.web

    @property
    def runs(self) -> "Runs":
        return self._runtimes.runs

    @property
    def memory(self) -> "Memory":
        return self._runtimes.memory

    @property
    def messaging(self) -> "Messaging":
        return self._runtimes.messaging

    @property
    def handoffs(self) -> "Handoffs":
        return self.messaging.handoffs

    @cached_property
    def knowledge(self) -> "ProjectKnowledge":
        from deskhand.project.knowledge import ProjectKnowledge

        knowledge = ProjectKnowledge(self._runtimes)
        self._stack.push_async_callback(knowledge.syncs.close)
        return knowledge

    @cached_property
    def knowledge_editor(self) -> "KnowledgeEditor":
        from deskhand.project.knowledge_editor import KnowledgeEditor

        return KnowledgeEditor(self._folder, self.editor)

    @cached_property
    def channel_editor(self) -> "ChannelEditor":
        from deskhand.project.channel_editor import ChannelEditor

        return ChannelEditor(self._folder, self.editor, self.environment)

    @cached_property
    def scenarios(self) -> "Scenarios":
        from deskhand.project.scenarios import Scenarios

        return Scenarios(
            self._folder, self._store, self._versions, lambda: (self.sandboxes, self._runtimes)
        )

    @cached_property
    def customers(self) -> "Customers":
        from deskhand.project.customers import Customers

        return Customers(self._store, self._runtimes, self.tokens)

    @cached_property
    def sandboxes(self) -> "Sandboxes":
        from deskhand.project.sandbox import Sandboxes

        return Sandboxes(
            self._folder, self.environment, self._store, self._versions, self._runtimes
        )

    def sandbox(
        self, name: str | None = None, **options: Any
    ) -> AbstractAsyncContextManager["Sandbox"]:
        """Open a place to try the draft, where nothing real changes. See `Sandboxes.open`."""
        return self.sandboxes.open(name, **options)

    async def chat(
        self,
        agent: str,
        text: str,
        *,
        customer: str | None = None,
        conversation: str | None = None,
        on_event: OnEvent | None = None,
        idempotency_key: str | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        draft: bool = False,
        attachments: Sequence[Mapping[str, Any]] = (),
        answers: str | None = None,
    ) -> Reply:
        """Take one turn. With `on_event`, the reply and the tool calls are streamed to it.

        If the model fails, the reply holds the agent's `fallback_reply` and the `error`.
        A repeated `idempotency_key` gives the conversation's first reply to it; if that turn was
        cut short, it is taken again, and its writes take effect once.
        `history`, as pairs of `user` or `assistant` and a text, stands in for the stored one.
        `draft` uses the folder as it is now, whatever is published.
        Each attachment is a `name`, a `type` and its `data`, as bytes or base64.
        `answers` is the id of a reply's `question`. The text can then answer no other question.
        """
        from deskhand.conversations.questions import checked_question

        question = checked_question(
            *(agent, text, customer, conversation, on_event),
            *(idempotency_key, history, attachments, answers),
        )
        return await self.messaging.questions.ask(
            question, lambda: self._runtimes.responder(agent, draft=draft)
        )

    async def toolbox(
        self, agent: str, *, customer: str | None = None, under: Definition | None = None
    ) -> "Toolbox":
        """Return an agent's tools, to be called with no model and no conversation.

        `under` is a variant of the draft, to see which tools it would give.
        """
        from deskhand.tools.factory import Caller

        caller = Caller(agent, optional_id("customer", customer), Author(agent=agent))
        if under:
            return await replace(self._runtimes.draft.tools, definition=under).toolbox(caller)
        return await (await self._runtimes.current()).tools.toolbox(caller)

    async def call(
        self,
        agent: str,
        tool: str,
        arguments: dict[str, Any] | str | None = None,
        *,
        customer: str | None = None,
    ) -> "ToolResult":
        """Call one tool as that agent. The tool's error is a result, as it is for a model."""
        return await (await self.toolbox(agent, customer=customer)).call(tool, arguments)

    def toolset(self, agent: str, *, customer: str | None = None) -> "AbstractToolset[Any]":
        """Return an agent's tools and their explanation, for a Pydantic AI agent of your own."""
        from deskhand.agents.toolset import LazyToolset

        return LazyToolset(lambda: self.toolbox(agent, customer=customer))

    async def run(self, process: str, input: Any = None, *, customer: str | None = None) -> "Run":
        """Start a process, and execute its run until it ends or waits."""
        return await self.runs.settle((await self.runs.start(process, input, customer=customer)).id)

    async def follow_draft_until_published(self) -> bool:
        """Use the live publication, or the draft while there is none. Return True for the draft."""
        return await self._versions.follow_draft_until_published()

    async def work(self) -> None:
        """Execute runs, schedules and record triggers until cancelled.

        From here on the project uses its live publication, and its draft only while there is none.
        """
        on_draft = await self.follow_draft_until_published()
        source = "the draft, until you publish" if on_draft else "the live publication"
        tidying = asyncio.create_task(repeat(self._tidy, _TIDY_SECONDS))
        asking = asyncio.create_task(repeat(self.messaging.ask_due_questions, _ASK_SECONDS))
        reading = asyncio.create_task(repeat(self.knowledge.refresh_sites, _SITES_SECONDS))
        embedding = asyncio.create_task(repeat(self.knowledge.prepare_models, _EMBED_SECONDS))
        indexing = asyncio.create_task(repeat(self.knowledge.tidy, _INDEX_SECONDS))
        try:
            await self.runs.work(
                lambda: log.info("The worker is ready. Triggers follow %s.", source)
            )
        finally:
            await stop(tidying, asking, reading, indexing, embedding)

    async def _tidy(self) -> bool:
        await self.customers.tidy_erasures()
        await self.messaging.budget.purge()
        await self.sandboxes.sweep()
        await ScenarioTable(self._store).purge()
        await self._runtimes.knowledge_index.misses.purge()
        keep = (await self.definition()).settings.conversations.keep
        return await removal.purge_idle(self._log, keep)

    async def _index_knowledge(self, snapshot: str, definition: Definition) -> None:
        if definition.settings.knowledge:
            await (await self._runtimes.of(snapshot)).tools.knowledge.index_all(retry=True)

    async def publish(
        self, note: str = "", *, by: str | None = None, skip_tests: bool = False
    ) -> Publication:
        """Snapshot the folder as it is now, and make that live if it passes its scenarios."""
        gate = None if skip_tests else self.scenarios.gate
        made = await self._versions.publish(note, optional_id("author", by), gate)
        await ScenarioTable(self._store).forget_error()
        return made

    async def publish_if_first(self) -> bool:
        """Publish unless something is published. Says whether nothing was."""
        if await self._versions.publications.live():
            return False
        await self._versions.publish(
            "Published on first serving", None, self.scenarios.gate, only_first=True
        )
        return True

    async def warn_of_unpublished_changes(self) -> None:
        with contextlib.suppress(DeskhandError):
            if changed := [change.path for change in await self.compare()]:
                log.warning("Not published, and so not served: changes to %s.", ", ".join(changed))

    async def publications(self) -> list[Publication]:
        """Return the publications, newest first."""
        return await self._versions.publications.all()

    async def compare(
        self, old: int | None = None, new: int | None = None, *, mask_secrets: bool = False
    ) -> list[FileChange]:
        """Compare one publication, or the live one, with another, or with the draft."""
        return await self._versions.compare(old, new, mask_secrets)

    async def prune_publications(self, keep: int | None = None) -> Pruned:
        """Remove all but the newest `keep` publications, the live one, and those that runs need."""
        return await self._versions.prune(keep)

    async def rollback(self, number: int, *, by: str | None = None) -> Publication:
        """Make another publication live. No record changes, nor the `data:` section."""
        return await self._versions.rollback(number, optional_id("author", by))

    async def rollbacks(self) -> list[Rollback]:
        """Return who made an earlier publication live and when, newest first."""
        return await self._versions.publications.rollbacks()

    async def live_definition(self) -> Definition | None:
        """Return what the live publication's files say, or None if nothing is published."""
        return await self._versions.live_definition()

    async def erase_customer(self, customer: str, *, by: Author | None = None) -> dict[str, int]:
        """Remove all that is held on one customer, and return how much of each kind went.

        Their turns and runs end on every replica, and no earlier work can write for them.
        """
        return await self.customers.erase(customer, by or Author())
