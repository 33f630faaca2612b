"""The time by which runs wait: the wall clock's, except in a sandbox."""

import asyncio
import time


class Timer:
    def now(self) -> float:
        return time.time()

    def due_at(self, until: float) -> float:
        """Return the time by the wall clock at which a wait is to be looked at again."""
        return until

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
