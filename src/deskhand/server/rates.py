"""Rate limits that each server keeps by itself."""

import time

from deskhand.errors import RateLimited


class Rates:
    """A minute's worth may come at once, and the allowance then refills evenly."""

    def __init__(self) -> None:
        self._full_at: dict[str, float] = {}

    def spend(self, who: str, per_minute: int) -> None:
        now, cost = time.monotonic(), 60 / per_minute
        owed = max(self._full_at.get(who, 0) - now, 0) + cost
        if owed > 60.001:
            raise RateLimited(f"The limit is {per_minute} requests a minute. Slow down.", owed - 60)
        self._full_at[who] = now + owed
