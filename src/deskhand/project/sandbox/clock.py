"""A sandbox's time, which may stand still and may be moved on."""

import asyncio
import time
from collections.abc import Callable

from deskhand import limits
from deskhand.processes.timer import Timer


class SandboxClock(Timer):
    def __init__(self, real: Callable[[], float], fixed: float | None, skipped: float) -> None:
        self._real = real
        self._fixed = fixed
        self.skipped = skipped

    def now(self) -> float:
        return (self._real() if self._fixed is None else self._fixed) + self.skipped

    def due_at(self, until: float) -> float:
        # While the clock stands still, only `Sandbox.advance` can end a wait.
        left = until - self.now() if self._fixed is None else limits.SANDBOX_SECONDS
        return time.time() + left

    async def sleep(self, seconds: float) -> None:
        """Skip the pause between a node's attempts, since no real service needs the rest."""
        await asyncio.sleep(0)
