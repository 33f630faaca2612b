"""An open sandbox."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from deskhand import limits
from deskhand.agents.replies import OnEvent, Reply
from deskhand.config.definition import Definition
from deskhand.config.units import parse_duration
from deskhand.conversations.questions import checked_question
from deskhand.conversations.transcripts import Transcripts
from deskhand.errors import InvalidArguments
from deskhand.ids import optional_id
from deskhand.processes import Run, triggers
from deskhand.project.sandbox.clock import SandboxClock
from deskhand.project.sandbox.outside import Outside, OutsideCall
from deskhand.project.sandbox.runtimes import SandboxRuntimes
from deskhand.records import Author, Records, sandbox_records
from deskhand.records.results import moment
from deskhand.records.sandbox_records import RecordChange, SandboxRecords
from deskhand.records.sandbox_view import LiveSource, SandboxView
from deskhand.tools.factory import Caller
from deskhand.tools.toolbox import ToolResult


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cost: float | None
    """It is in US dollars, and None if a model's price is not known."""


class Sandbox:
    """Has the methods of `Project`. Each returns once the runs that it set off end or wait."""

    def __init__(
        self,
        runtimes: SandboxRuntimes,
        source: LiveSource,
        clock: SandboxClock,
        outside: Outside,
        remove: Callable[[], Awaitable[None]],
    ) -> None:
        self._runtimes = runtimes
        self._clock = clock
        self._outside = outside
        self._store = outside.store
        self._remove = remove
        self.records: Records = SandboxRecords(SandboxView(self._store, source, self.settle))
        self.runs = runtimes.runs
        self.memory = runtimes.memory
        self.conversations = runtimes.messaging.log
        self.transcripts = Transcripts(self.conversations)

    @property
    def now(self) -> datetime:
        return moment(self._clock.now())

    async def definition(self) -> Definition:
        return (await self._runtimes.current()).definition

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
        attachments: Sequence[Mapping[str, Any]] = (),
        answers: str | None = None,
    ) -> Reply:
        question = checked_question(
            *(agent, text, customer, conversation, on_event),
            *(idempotency_key, history, attachments, answers),
        )
        runtimes = self._runtimes
        await self.settle()
        reply = await runtimes.messaging.questions.ask(question, lambda: runtimes.responder(agent))
        await self.settle()
        return reply

    async def call(
        self,
        agent: str,
        tool: str,
        arguments: dict[str, Any] | str | None = None,
        *,
        customer: str | None = None,
    ) -> ToolResult:
        caller = Caller(agent, optional_id("customer", customer), Author(agent=agent))
        toolbox = await (await self._runtimes.current()).tools.toolbox(caller)
        result = await toolbox.call(tool, arguments)
        await self.settle()
        return result

    async def tool_names(self, agent: str) -> list[str]:
        caller = Caller(agent, None, Author(agent=agent))
        return list((await (await self._runtimes.current()).tools.toolbox(caller)).tools)

    async def run(self, process: str, input: Any = None, *, customer: str | None = None) -> Run:
        return await self._settled(await self.runs.start(process, input, customer=customer))

    async def approvals(self) -> list[Run]:
        """Return the runs that wait for a person's yes or no, oldest first."""
        return await self.runs.approvals()

    async def answer(self, run: str, approved: bool, *, by: str | None = None) -> Run:
        """Answer a run's approval, and go on with it."""
        return await self._settled(await self.runs.answer(run, approved, by=by))

    async def advance(self, by: str | float | timedelta) -> None:
        """Move the clock on by `"2h"` or so many seconds. Waits end and records expire."""
        if isinstance(by, timedelta):
            by = by.total_seconds()
        try:
            seconds = parse_duration(by) if isinstance(by, str) else float(by)
            moment(self._clock.now() + seconds + limits.SANDBOX_SECONDS)
        except (ValueError, OverflowError) as error:
            raise InvalidArguments(f"The clock cannot be moved by {by!r:.80}: {error}") from None
        if seconds < 0:
            raise InvalidArguments("The clock cannot be moved back.")
        [(self._clock.skipped,)] = await self._store.database.execute(
            "UPDATE sandboxes SET skipped_seconds = skipped_seconds + ? WHERE project = ?"
            " RETURNING skipped_seconds",
            *(seconds, self._store.project),
        )
        # A run whose time has not come looks at the clock, and waits again.
        waiting = "status = 'waiting' AND due_at IS NOT NULL"
        await self._runtimes.run_table.update({"due_at": time.time()}, waiting)
        await self.settle()

    async def skip_wait(self, run: str) -> None:
        """Move the clock on to the end of a run's wait."""
        if until := ((await self.runs.get(run)).waiting or {}).get("until"):
            left = datetime.fromisoformat(until).timestamp() - self._clock.now()
            # The text of a time is rounded, so this goes a little past it.
            await self.advance(max(math.floor(left * 1000) + 2, 0) / 1000)

    async def settle(self) -> None:
        """Start the runs of record triggers, and execute every run until it ends or waits."""
        table, active = self._runtimes.run_table, "(worker IS NOT NULL OR due_at <= ?)"
        while True:
            started = await triggers.start_for_changes(table, self._runtimes.of)
            due = await table.where(f"{active} ORDER BY created_at", time.time())
            if not (started or due):
                break
            for run in due:
                await self.runs.settle(run.id)
        await self._runtimes.messaging.ask_due_questions()

    async def _settled(self, run: Run) -> Run:
        await self.settle()
        return await self.runs.get(run.id)

    async def changes(self) -> list[RecordChange]:
        """Return the records that it wrote, each as it was at first and as it is now."""
        return await sandbox_records.changes(self._store)

    async def sent(self) -> list[OutsideCall]:
        """Return the messages, requests and calls that it would have made, in order."""
        return await self._outside.calls()

    def usage(self) -> Usage:
        """Return what the turns and agent nodes have used since this object was opened."""
        meters = self._runtimes.meters
        costs = [each.cost for each in meters if each.cost is not None]
        return Usage(
            sum(each.input_tokens for each in meters),
            sum(each.output_tokens for each in meters),
            sum(costs) if len(costs) == len(meters) else None,
        )

    async def discard(self) -> None:
        """Throw it away now."""
        await self.runs.close()
        await self._remove()
