"""The wait for SQLite's write lock. It is counted from when the caller asked."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field

from deskhand import limits


def new_deadline() -> float:
    """Return the `time.monotonic()` at which a caller who asks now gives up."""
    return time.monotonic() + limits.LOCK_WAIT_SECONDS


@dataclass
class LockWait:
    deadline: float = field(default_factory=new_deadline)
    got_lock: bool = False
    gave_up: bool = False


queued_wait: ContextVar[LockWait | None] = ContextVar("queued_wait", default=None)
"""A queue sets this, so that the time spent in it counts towards the next transaction's wait."""


def current_wait() -> LockWait:
    """Return the wait that began in a queue, unless that one is over, or else a new one."""
    wait = queued_wait.get()
    return wait if wait and not (wait.got_lock or wait.gave_up) else LockWait()
