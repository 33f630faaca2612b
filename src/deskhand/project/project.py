"""An open project."""

import asyncio
import contextlib
import logging
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deskhand import limits
from deskhand.agents.conversations import Conversations
from deskhand.agents.replies import OnEvent, Reply
from deskhand.config.definition import Definition, read_folder
from deskhand.config.environment import Environment
from deskhand.db import open_database
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.ids import checked_id, optional_id
from deskhand.models import Models
from deskhand.project import identity, validation
from deskhand.records import Author, Records, Store, upkeep

if TYPE_CHECKING:
    from pydantic_ai import AbstractToolset

    from deskhand.tools.kit import ToolKit
    from deskhand.tools.toolbox import Toolbox, ToolResult
    from deskhand.web import Web

log = logging.getLogger(__name__)

_SWEEP_EVERY_SECONDS = 60


class Project:
    """A project's records, agents and web cache. Get one with `Project.open`."""

    def __init__(
        self, definition: Definition, environment: Environment, store: Store, stack: AsyncExitStack
    ) -> None:
        self.definition = definition
        self.records = Records(store)
        self._environment = environment
        self._store = store
        self._stack = stack
        self._conversations = Conversations(store.database, store.project, store.clock)
        self._models = Models(environment)
        stack.push_async_callback(self._models.close)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        folder: str | os.PathLike[str] = ".",
        *,
        env: Mapping[str, str] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> AsyncIterator["Project"]:
        """Open the draft in a folder. `env` goes over the environment and `.env`."""
        folder = Path(folder).absolute()
        definition = validation.load(read_folder(folder))
        environment = Environment.of_folder(folder, env)
        async with AsyncExitStack() as stack:
            url = identity.database_url(folder, environment)
            database = await stack.enter_async_context(await open_database(url))
            project = await identity.identify(database, folder, definition.settings.name)
            store = await Store.open(database, project, clock, on=environment.datastore_on)
            stack.push_async_callback(store.close)
            await upkeep.configure(store, definition.settings.data)
            await stack.enter_async_context(_sweeping(store))
            yield cls(definition, environment, store, stack)

    @property
    def name(self) -> str:
        return self.definition.settings.name

    @cached_property
    def web(self) -> "Web":
        from deskhand.web import Web

        store, settings = self._store, self.definition.settings.web
        web = Web(store.database, store.project, settings, self._environment, store.clock)
        self._stack.push_async_callback(web.close)
        return web

    @cached_property
    def _kit(self) -> "ToolKit":
        from deskhand.tools.kit import ToolKit

        return ToolKit(self.records if self._store.on else None, self.web)

    async def chat(
        self,
        agent: str,
        text: str,
        *,
        customer: str | None = None,
        conversation: str | None = None,
        on_event: OnEvent | None = None,
    ) -> Reply:
        """Take one turn. With `on_event`, the reply and the tool calls are streamed to it.

        If the model fails, the reply holds the agent's `fallback_reply` and the `error`.
        """
        from deskhand.agents.turn import Turn

        settings = self.definition.agent(agent)
        model = settings.model or self.definition.settings.model
        turn = Turn(
            agent, settings, model, self._environment, self._models, self._kit, self._conversations
        )
        conversation = optional_id("conversation", conversation) or uuid.uuid4().hex
        customer = optional_id("customer", customer)
        return await turn.take(_checked_message(text), customer, conversation, on_event)

    def toolbox(self, agent: str, *, customer: str | None = None) -> "Toolbox":
        """An agent's tools, to be called with no model and no conversation."""
        settings, customer = self.definition.agent(agent), optional_id("customer", customer)
        return self._kit.toolbox(settings, Author(agent=agent), customer)

    async def call(
        self,
        agent: str,
        tool: str,
        arguments: dict[str, Any] | str | None = None,
        *,
        customer: str | None = None,
    ) -> "ToolResult":
        """Call one tool as that agent. The tool's error is a result, as it is for a model."""
        return await self.toolbox(agent, customer=customer).call(tool, arguments)

    def toolset(self, agent: str, *, customer: str | None = None) -> "AbstractToolset[Any]":
        """An agent's tools and their explanation, for a Pydantic AI agent of your own."""
        from deskhand.agents.toolset import ToolboxToolset

        return ToolboxToolset(self.toolbox(agent, customer=customer))

    async def erase_customer(self, customer: str, *, by: Author | None = None) -> dict[str, int]:
        """Remove all that is held on one customer. Says how much of each kind went."""
        checked_id("customer", customer)
        self._store.check_on()
        return {
            "records": await upkeep.erase_customer(self._store, customer, by or Author()),
            "conversations": await self._conversations.erase_customer(customer),
        }


def _checked_message(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InvalidArguments("The message is empty. Send some text.")
    if len(text) > limits.MESSAGE_CHARS:
        raise InvalidArguments(
            f"The message is over {limits.MESSAGE_CHARS:,} characters. Send a shorter one."
        )
    return text.encode(errors="replace").decode()


@asynccontextmanager
async def _sweeping(store: Store) -> AsyncIterator[None]:
    async def sweep_now_and_then() -> None:
        while store.on:
            await asyncio.sleep(_SWEEP_EVERY_SECONDS)
            try:
                await upkeep.sweep(store)
            except DeskhandError as error:
                log.warning("Expired records were not swept: %s", error.message)

    sweeper = asyncio.create_task(sweep_now_and_then())
    try:
        yield
    finally:
        sweeper.cancel()
        await asyncio.wait([sweeper])
    # Commands are over long before the first sweep, so each that wrote does a little.
    if store.has_written:
        with contextlib.suppress(DeskhandError):
            await upkeep.sweep_once(store)
