"""Rate limits that each server keeps by itself, in memory."""

import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from deskhand.errors import RateLimited


class Rates:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def spend(self, who: str, per_minute: int) -> None:
        """Count one request, or refuse it if the last 60 s have had their fill."""
        limit = RateLimitItemPerMinute(per_minute)
        if not self._limiter.hit(limit, who):
            wait = self._limiter.get_window_stats(limit, who).reset_time - time.time()
            cause = f"The limit is {per_minute} requests a minute. Slow down."
            raise RateLimited(cause, max(wait, 1))
