"""`wait`: a pause that holds nothing, and outlives any process."""

from typing import Any

from deskhand.config.nodes import WaitUntil
from deskhand.config.units import NEVER
from deskhand.errors import InvalidArguments
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import a_duration
from deskhand.processes.times import TimeFilters
from deskhand.records.results import moment


async def run(at: Position) -> Any:
    async def begin(entry: JournalEntry) -> float:
        given = entry.render(at.node.written)
        if isinstance(at.node.wait, WaitUntil):
            try:
                return TimeFilters(at.scope["now"]).time(given["until"]).timestamp
            except ValueError as error:
                raise InvalidArguments(str(error)) from None
        if (until := deadline(at, given)) is None:
            raise InvalidArguments("A wait of 'never' would not end. Use an approval.")
        return until

    return await pause(at, (await at.once(begin, shown=False)).result)


def deadline(at: Position, duration: Any) -> float | None:
    seconds = a_duration(duration)
    return None if seconds == NEVER else at.timer.now() + seconds


async def pause(at: Position, until: float, *, shown: bool = True) -> Any:
    when = {"until": moment(until).isoformat()}

    async def look(entry: JournalEntry) -> Any:
        entry.input = when
        return when if at.timer.now() >= until else None

    return await at.wait_for(look, {"node": at.label, **when}, until, shown=shown)
