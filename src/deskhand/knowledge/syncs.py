"""Syncs that go on in the background, for a caller that cannot wait."""

import asyncio
import logging
from dataclasses import dataclass

from deskhand import background
from deskhand.errors import DeskhandError, InternalError
from deskhand.knowledge.knowledge import Knowledge

log = logging.getLogger(__name__)


@dataclass
class SyncJob:
    done: int = 0
    total: int = 0
    error: DeskhandError | None = None

    def note(self, _step: str, done: int, total: int) -> None:
        self.done, self.total = done, total


class Syncs:
    """Each name has one at a time in this process."""

    def __init__(self) -> None:
        self._jobs: dict[str, SyncJob] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def job(self, name: str) -> SyncJob:
        """Return the sync that is running, or else the last."""
        return self._jobs.get(name) or SyncJob()

    def is_running(self, name: str) -> bool:
        return name in self._tasks and not self._tasks[name].done()

    def start(self, name: str, knowledge: Knowledge, *, read_sites: bool) -> SyncJob:
        """A sync that reads the sites replaces a running one, whose settings may be outdated."""
        if read_sites or not self.is_running(name):
            earlier = [self._tasks[name]] if self.is_running(name) else []
            job = self._jobs[name] = SyncJob()

            async def run() -> None:
                await background.stop(*earlier)
                try:
                    work = knowledge.sync if read_sites else knowledge.index
                    await work(name, job.note)
                except DeskhandError as error:
                    job.error = error
                except Exception:
                    log.exception("The sync of %s failed", name)
                    job.error = InternalError("The server failed. Its log has the details.")

            self._tasks[name] = asyncio.create_task(run())
        return self._jobs[name]

    async def close(self) -> None:
        await background.stop(*self._tasks.values())
