"""Wires a project's conversations to its channels."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from deskhand.agents.exchanges import Responder
from deskhand.background import repeat
from deskhand.channels import CHANNELS, Channel
from deskhand.channels.channel import ChannelContext
from deskhand.config.environment import Environment
from deskhand.config.settings import ProjectSettings
from deskhand.conversations import identities
from deskhand.conversations.budget import Budget, BudgetUsage
from deskhand.conversations.confirmations import Confirmations
from deskhand.conversations.conversation import Thread
from deskhand.conversations.dispatcher import Dispatcher
from deskhand.conversations.handoffs import Handoffs
from deskhand.conversations.inbox import Inbox
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.outbox import Outbox, Outgoing
from deskhand.conversations.outcomes import Settle
from deskhand.conversations.questions import Questions
from deskhand.conversations.taking import TurnTaker
from deskhand.errors import CustomerErased, InvalidProject
from deskhand.processes.heartbeat import Heartbeat
from deskhand.processes.run_table import RunTable
from deskhand.processes.runtime import Identification, Notification, Runtime

if TYPE_CHECKING:
    import httpx2

_ASKED_AT_ONCE = 100


class Messaging:
    def __init__(
        self,
        project_name: str,
        environment: Environment,
        log: Log,
        settings: Callable[[], Awaitable[ProjectSettings]],
        responder: Callable[[str], Awaitable[Responder]],
        heartbeat: Callable[[], Awaitable[Heartbeat]],
        runs: RunTable,
        current: Callable[[], Awaitable[Runtime]],
        settle: Settle,
    ) -> None:
        self.log = log
        self.budget = Budget(log.database, log.project, log.clock)
        self.outbox = Outbox(log, self._transport)
        self.taker = TurnTaker(log, settle)
        self.questions = Questions(log, self.taker)
        self.dispatcher = Dispatcher(log, self.budget, self.outbox, self.taker, responder, settings)
        self.handoffs = Handoffs(log, runs, current, self.taker.leases.check)
        self._client: httpx2.AsyncClient | None = None
        self._context = ChannelContext(
            *(project_name, environment, log, Inbox(log, self.budget), self.dispatcher.previews),
            settings=settings,
            http_client=self._http_client,
            heartbeat=heartbeat,
            reserved_prefixes=tuple(each.customer_prefix for each in CHANNELS),
        )
        self.channels = {each.name: each(self._context) for each in CHANNELS}

    async def work(self) -> None:
        """Receive, answer and deliver the channels' messages until cancelled."""
        # A group waits for each of its tasks, so that all get their time to hand work over.
        async with asyncio.TaskGroup() as group:
            group.create_task(self.dispatcher.work())
            group.create_task(self.outbox.work())
            group.create_task(repeat(self.handoffs.return_overdue, 1))
            for channel in self.channels.values():
                group.create_task(channel.listen())

    async def confirm(self, conversation: str, run: str, id: str) -> None:
        async with self.log.lock(conversation) as writer:
            await Confirmations(writer).add(run, id)

    async def ask_due_questions(self) -> None:
        """Ask the questions that no turn's reply will bring, as after a `wait` or a timeout."""
        due = await self.log.database.fetch(
            "SELECT conversation FROM confirmations WHERE project = ? AND due <= ?"
            " ORDER BY due LIMIT ?",
            *(self.log.project, time.time(), _ASKED_AT_ONCE),
        )
        for id in {row[0] for row in due}:
            settings = await self._context.settings()
            with contextlib.suppress(NoConversation):
                async with self.log.lock(id) as writer:
                    await Confirmations(writer).ask_next(settings, after_reply=False)

    async def identify(self, request: Identification) -> None:
        await identities.identify(self.log, self._context.reserved_prefixes, request)

    async def usage(self) -> BudgetUsage:
        """Return how much of today's budget is spent."""
        return await self.budget.usage((await self._context.settings()).channels)

    async def charge(self, conversation: str, tokens: int) -> None:
        """Count an agent node's tokens, if a channel's customer had its run started."""
        for each in await self.log.conversations("id = ? AND channel IS NOT NULL", conversation):
            await self.budget.charge(each, tokens, (await self._context.settings()).channels)

    async def send(self, settings: ProjectSettings, notification: Notification) -> int:
        """Deliver a run's message with the settings of the run's own version."""

        async def own_settings() -> ProjectSettings:
            return settings

        async def transport(name: str) -> Channel[Any]:
            return type(self.channels[name])(replace(self._context, settings=own_settings))

        channel, run = await transport(notification.channel), notification.run
        thread = await self._identified_thread(notification) or await channel.thread_of(
            notification.to, is_customer=notification.to == run.customer
        )
        if thread.customer != notification.to:
            await notification.note_addressee(thread.customer)
        # A run that goes through many customers, and writes to each, tells each only their own.
        is_their_own = thread.customer in notification.customers
        is_their_own &= run.customer in (None, thread.customer)
        about = set() if is_their_own else notification.customers - {thread.customer}
        outgoing = Outgoing(
            id=notification.id,
            thread=thread,
            agent=(await channel.required_settings()).agent,
            text=notification.text,
            buttons=notification.buttons,
            process=notification.process,
            run=run.id,
            began=run.created_at,
            about=about,
        )
        try:
            message = await self.outbox.send(outgoing, transport)
        except CustomerErased:
            if about:
                raise
            # The addressee is gone, and the run's other addressees should still get theirs.
            return 0
        return len(await asyncio.to_thread(channel.split, message)) if message else 0

    async def _identified_thread(self, notification: Notification) -> Thread | None:
        """Return the run's own conversation, if the addressee proved there who they are."""
        if not (id := notification.run.conversation):
            return None
        its = (id, notification.channel, notification.to)
        for each in await self.log.conversations("id = ? AND channel = ? AND identified = ?", *its):
            return Thread(notification.channel, each.customer or "", each.address)
        return None

    async def _transport(self, name: str) -> Channel[Any]:
        if name not in self.channels:
            raise InvalidProject(f"This Deskhand has no channel {name!r}.")
        return self.channels[name]

    def _http_client(self) -> "httpx2.AsyncClient":
        import httpx2

        self._client = self._client or httpx2.AsyncClient()
        return self._client

    async def close(self) -> None:
        await self.taker.leases.close()
        await self.outbox.leases.close()
        if self._client:
            await self._client.aclose()
