"""When each channel last worked and last failed. It is stored, so all replicas tell the same."""

import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from deskhand.agents.messages import storable
from deskhand.db import Database
from deskhand.errors import DeskhandError, StorageUnavailable

Kind = Literal["connected", "received", "receive_failed", "sent", "send_failed"]

_MENDED_BY: dict[Kind, tuple[Kind, ...]] = {
    "receive_failed": ("connected", "received"),
    "send_failed": ("sent",),
}
_REPEAT_SECONDS = 5
_ERROR_CHARS = 1000


@dataclass(frozen=True)
class Failure:
    kind: Kind
    at: float
    error: str
    conversation: str | None
    is_mended: bool
    """The channel has done the same job well since."""


@dataclass(frozen=True)
class ChannelHealth:
    last: dict[Kind, float]
    """It holds the time of the latest event of each kind that there has been."""
    failures: list[Failure]


class ChannelEvents:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self._noted: dict[tuple[str, Kind], float] = {}

    async def note(
        self, channel: str, kind: Kind, error: str | None = None, conversation: str | None = None
    ) -> None:
        """Keep an event in place of the last of its kind. This never fails the work itself.

        An error may quote a customer's number, so one that names a conversation goes with it.
        """
        if self._is_repeat(channel, kind):
            return
        with contextlib.suppress(DeskhandError):
            async with self._database.transaction() as transaction:
                held = "SELECT 1 FROM conversations WHERE project = ? AND id = ?"
                if conversation and not await transaction.execute(
                    held + transaction.for_update, self._project, conversation
                ):
                    return
                await transaction.execute(
                    "INSERT INTO channel_events (project, channel, kind, at, error, conversation)"
                    " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (project, channel, kind) DO UPDATE SET"
                    " at = excluded.at, error = excluded.error,"
                    " conversation = excluded.conversation",
                    *(self._project, channel, kind, self._clock()),
                    *(error and storable(error[:_ERROR_CHARS]), conversation),
                )

    def _is_repeat(self, channel: str, kind: Kind) -> bool:
        """A run of like events costs one write in a few seconds. A change is written at once."""
        now, last = time.monotonic(), self._noted.get((channel, kind), -math.inf)
        opposite = _MENDED_BY.get(kind) or [bad for bad, by in _MENDED_BY.items() if kind in by]
        changed = any(self._noted.get((channel, each), -math.inf) > last for each in opposite)
        if now - last < _REPEAT_SECONDS and not changed:
            return True
        self._noted[channel, kind] = now
        return False

    @contextlib.asynccontextmanager
    async def noting_failure(self, channel: str) -> AsyncIterator[None]:
        """Keep the error, if the body fails to get customers' messages in."""
        try:
            yield
        except DeskhandError as error:
            if not isinstance(error, StorageUnavailable):
                await self.note(channel, "receive_failed", error.message)
            raise

    async def health(self, channel: str) -> ChannelHealth:
        rows = await self._database.fetch(
            "SELECT kind, at, error, conversation FROM channel_events"
            " WHERE project = ? AND channel = ? ORDER BY at DESC",
            *(self._project, channel),
        )
        last = {row[0]: row[1] for row in rows}
        failures = [
            Failure(kind, at, error, id, any(last.get(by, 0) > at for by in _MENDED_BY[kind]))
            for kind, at, error, id in rows
            if kind in _MENDED_BY
        ]
        return ChannelHealth(last, failures)
