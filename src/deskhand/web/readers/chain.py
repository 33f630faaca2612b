"""Tries the project's readers in order, within the time of one fetch."""

import asyncio
from collections.abc import Callable, Sequence

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.errors import (
    AddressNotAllowed,
    DeskhandError,
    InvalidProject,
    RobotsDenied,
    TimedOut,
)
from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.guard import Guard
from deskhand.web.readers.direct import DirectReader
from deskhand.web.readers.jina import JinaReader
from deskhand.web.readers.reader import FetchedPage, Reader
from deskhand.web.readers.robots import Robots
from deskhand.web.slots import FetchPermit

_FINAL = (AddressNotAllowed, InvalidProject, RobotsDenied, failures.PageGone)


class Readers:
    def __init__(
        self,
        names: Sequence[str],
        guard: Guard,
        environment: Environment,
        clock: Callable[[], float],
    ) -> None:
        # Jina leaves time for the reader after it.
        jina_share = 0.95 if names[-1] == "jina" else 0.5
        self._readers: list[Reader] = [
            JinaReader(guard, environment, clock, jina_share)
            if name == "jina"
            else DirectReader(guard)
            for name in dict.fromkeys(names)
        ]

    async def read(
        self, address: Address, permit: FetchPermit, robots: Robots | None, links: list[str] | None
    ) -> FetchedPage:
        errors: list[DeskhandError] = []
        try:
            async with asyncio.timeout(limits.FETCH_SECONDS):
                for reader in self._readers:
                    try:
                        return await reader.read(address, permit, robots, links)
                    except _FINAL:
                        raise
                    except DeskhandError as error:
                        errors.append(error)
        except TimeoutError:
            errors.append(failures.too_slow(address))
        raise max(reversed(errors), key=_error_rank)


def _error_rank(error: DeskhandError) -> int:
    """Rank the site's own answer above its silence, and that above a reader's fault."""
    if isinstance(error, failures.ReaderFailed):
        return 0
    return 1 if isinstance(error, failures.NoAnswer | TimedOut) else 2
