"""Runs that start by themselves. Each has an id that follows from its cause, so it starts once."""

import contextlib
import time
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from deskhand import limits
from deskhand.config.definition import Definition
from deskhand.config.process import Schedule
from deskhand.errors import CustomerErased, DepthExceeded, DeskhandError
from deskhand.ids import stable_id
from deskhand.processes.run import Run, check_input
from deskhand.processes.run_table import RunTable
from deskhand.processes.runtime import HandoffRequest, RuntimeOf
from deskhand.records import events


async def start_for_changes(table: RunTable, runtime_of: RuntimeOf) -> bool:
    """Turn some of the store's outbox into runs, and say whether there was anything in it."""
    pending = await events.pending(table.database, table.project)
    definitions = {event.watcher: (await runtime_of(event.watcher)).definition for event in pending}
    if pending:
        async with table.database.transaction() as transaction:
            for event in pending:
                if await events.take(transaction, table.project, event):
                    for run in _runs_for(event, definitions[event.watcher], table.project):
                        # The change is of a customer who is being erased just now.
                        with contextlib.suppress(CustomerErased):
                            await table.add(transaction, run)
    return bool(pending)


def _runs_for(event: events.Event, definition: Definition, project: int) -> list[Run]:
    change = event.change
    runs = [
        Run(
            name,
            event.watcher,
            "record",
            change,
            id=stable_id(project, name, change["version"], change["collection"], change["key"]),
            customer=event.customer,
            from_model=event.by_agent,
            depth=event.depth + 1,
        )
        for name, process in definition.processes.items()
        if (trigger := process.trigger.record)
        and trigger.collection == change["collection"]
        and change["event"] in trigger.on
    ]
    return [_failed_if_unfit(run, definition) for run in runs]


def runs_for_wait(
    definition: Definition, snapshot: str, event: str, given: dict[str, Any], cause: HandoffRequest
) -> list[Run]:
    """Return the runs to start for a conversation that has begun to wait for a person."""
    runs = [
        Run(
            *(name, snapshot, "conversation", given),
            id=stable_id(name, event),
            customer=given["customer"],
            conversation=given["conversation"],
            from_model=cause.from_model,
            depth=cause.depth + 1,
        )
        for name, process in definition.processes.items()
        if process.trigger.conversation
    ]
    return [_failed_if_unfit(run, definition) for run in runs]


def _failed_if_unfit(run: Run, definition: Definition) -> Run:
    """Keep a refusal as a failed run, since there is no caller to refuse."""
    try:
        if run.depth > limits.CHAIN_DEPTH:
            raise DepthExceeded.at_limit(limits.CHAIN_DEPTH)
        check_input(definition.processes[run.process], run.input)
    except DeskhandError as refusal:
        return replace(run, status="failed", error=run.error_of(refusal), finished_at=time.time())
    return run


async def start_scheduled(
    table: RunTable, definition: Definition, snapshot: str, after: float, until: float
) -> None:
    """Start a run for each schedule that came round in this time: one, however often it did."""
    for name, process in definition.processes.items():
        schedule = process.trigger.schedule
        if (
            schedule
            and (due := last_due(schedule, until, definition.settings.timezone)).timestamp() > after
        ):
            id = stable_id(table.project, name, due.timestamp())
            run = Run(name, snapshot, "schedule", {"scheduled_at": due.isoformat()}, id=id)
            async with table.database.transaction() as transaction:
                await table.add(transaction, _failed_if_unfit(run, definition))


def last_due(schedule: Schedule, until: float, timezone: str = "UTC") -> datetime:
    from croniter import croniter

    # It starts half a second on, because the library looks strictly before its start.
    start = datetime.fromtimestamp(int(until) + 0.5, ZoneInfo(schedule.timezone or timezone))
    times = croniter(schedule.cron, start, second_at_beginning=True)
    due = datetime.fromtimestamp(times.get_prev(float), start.tzinfo)
    # When the clocks go back, a time of day comes twice. Only an hourly schedule means both.
    return due if times.expanded[1] == ["*"] else due.replace(fold=0)
