"""All that is held on one customer: finding it, and erasing it for good."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from deskhand import limits
from deskhand.accounts.tokens import Tokens
from deskhand.config.definition import Definition
from deskhand.conversations import removal
from deskhand.conversations.conversation import Conversation
from deskhand.errors import NotFound
from deskhand.ids import checked_id
from deskhand.processes import Run, erasure
from deskhand.project.runtimes import Runtimes
from deskhand.project.sandbox_table import SandboxTable
from deskhand.records import Author, Records, Store, customers
from deskhand.records.erasures import Erasures
from deskhand.records.rows import Address
from deskhand.scenarios.table import ScenarioTable
from deskhand.tools.memory import Fact

log = logging.getLogger(__name__)

_ABANDONED_SECONDS = 30


@dataclass(frozen=True)
class CustomerData:
    records: list[Address]
    conversations: int
    runs: list[Run]
    facts: list[tuple[str, Fact]]
    """Each comes with the agent that remembers it."""
    tokens: int
    channels: list[str]
    """These channels have a link to the customer."""

    @property
    def is_empty(self) -> bool:
        return not any(vars(self).values())


@dataclass(frozen=True)
class Profile:
    """This is what the staff see beside a customer's conversation."""

    records: list[tuple[Address, Any]]
    runs: list[Run]
    facts: list[tuple[str, Fact]]


class Customers:
    def __init__(self, store: Store, runtimes: Runtimes, tokens: Tokens) -> None:
        self._store = store
        self._runtimes = runtimes
        self._tokens = tokens
        self._erasures = Erasures(store.database, store.project)

    async def data(self, customer: str) -> CustomerData:
        """Return what an erasure would remove now."""
        checked_id("customer", customer)
        messaging = self._runtimes.messaging
        conversations = await messaging.log.of_customer(customer)
        runs = await erasure.runs_of(
            self._runtimes.run_table, await self._definition(), customer, _shared(conversations)
        )
        return CustomerData(
            await customers.addresses_of(self._store, customer),
            len(conversations),
            sorted((run for run, _ in runs), key=lambda run: -run.created_at),
            await self._facts(customer),
            len(await self._token_ids(customer)),
            [name for name, each in messaging.channels.items() if await each.is_known(customer)],
        )

    async def profile(self, customer: str, most: int) -> Profile:
        """Return up to `most` of their records and latest runs. It scans no table."""
        records = []
        if self._store.on:
            for address in (await customers.addresses_of(self._store, customer))[:most]:
                if record := await Records(self._store).get(*address):
                    records.append((address, record.value))
        runs = await self._runtimes.run_table.holding(customer)
        runs.sort(key=lambda run: -run.created_at)
        return Profile(records, runs[:most], await self._facts(customer))

    async def _facts(self, customer: str) -> list[tuple[str, Fact]]:
        memory = self._runtimes.memory
        return [
            (agent, fact)
            for agent in await memory.agents_that_remember(customer)
            for fact in await memory.facts(agent, customer)
        ]

    async def erase(self, customer: str, by: Author) -> dict[str, int]:
        checked_id("customer", customer)
        self._store.check_on()
        runtimes, messaging = self._runtimes, self._runtimes.messaging
        # From here on nothing can be written for them, so one pass over each table is enough.
        await self._erasures.begin(customer)
        for id in await self._token_ids(customer):
            await self._tokens.revoke(id)
        for channel in messaging.channels.values():
            await channel.erase_customer(customer)
        shared = _shared(await messaging.log.of_customer(customer))
        # Once a conversation is gone, an erasure that was interrupted could not find its runs.
        await erasure.adopt_runs(runtimes.run_table, customer, shared)
        conversations = await removal.erase_customer(messaging.log, customer)
        await messaging.taker.leases.check()
        erased = {
            "runs": await erasure.erase_customer(
                runtimes.run_table, await self._definition(), customer, shared
            ),
            "records": await customers.erase_customer(self._store, customer, by),
            "conversations": conversations,
            "facts": await runtimes.memory.erase_customer(customer),
        }
        await runtimes.knowledge_index.misses.erase_customer(customer)
        await ScenarioTable(self._store).erase()
        await runtimes.close_browsers_of(customer)
        # Any sandbox may have read their records, and copied them anywhere in it.
        await SandboxTable(self._store.database, self._store.project).remove_all()
        await self._erasures.end(customer)
        await self._store.database.clear_log()
        return erased

    async def tidy_erasures(self) -> None:
        """Finish the erasures whose process died, and drop the marks that are no longer needed."""
        for customer in await self._erasures.unfinished(time.time() - _ABANDONED_SECONDS):
            log.info("Finishing an erasure that was interrupted.")
            await self.erase(customer, Author())
        old = time.time() - limits.ERASURE_MARK_SECONDS
        if await self._erasures.has_ended_before(old):
            oldest_run = await self._runtimes.run_table.oldest_unfinished()
            await self._erasures.purge(min(old, oldest_run or old))

    async def _token_ids(self, customer: str) -> list[str]:
        return [token.id for token in await self._tokens.all() if token.customer == customer]

    async def _definition(self) -> Definition | None:
        """Return the current definition, or None if nothing is published."""
        try:
            return (await self._runtimes.current()).definition
        except NotFound:
            return None


def _shared(conversations: list[Conversation]) -> list[str]:
    """Return the ids of those whose runs may be under another id of the customer's, or none."""
    return [each.id for each in conversations if each.identified]
