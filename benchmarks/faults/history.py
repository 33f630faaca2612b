"""What the callers asked, and what they were told."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(slots=True)
class Operation:
    """It took effect at one moment between `began` and `ended`, or not at all."""

    kind: Literal["get", "set", "claim", "delete", "increment"]
    key: str
    """With its collection: `codes/7`."""
    value: Any = None
    """What was read or written. No two writes have the same. For an increment, the new number."""
    began: float = 0
    ended: float = math.inf
    outcome: Literal["done", "lost", "refused", "unknown"] = "unknown"
    """`lost` is a claim's false. An unknown write may take effect at any time, so it never ends."""
    ttl: float = math.inf
    expires_at: float = math.inf
    """Of the record that was read, as the server gave it."""


@dataclass
class Sent:
    text: str
    acknowledged: bool = False
    retried: bool = False


@dataclass
class Chat:
    """One customer writes on a channel, and sends no message before the last has an outcome."""

    channel: Literal["widget", "telegram"]
    user: int
    sent: list[Sent] = field(default_factory=list)
    received: list[tuple[float, str]] = field(default_factory=list)
    """Each text comes with the monotonic time at which Telegram took it, or with 0."""
    logged: list[str] = field(default_factory=list)
    """The conversation's log has these texts of ours at the end."""


@dataclass
class History:
    quota: int
    operations: list[Operation] = field(default_factory=list)
    last_reads: list[Operation] = field(default_factory=list)
    """Of every key, once all is quiet."""
    live_records: list[int] = field(default_factory=list)
    """Counted in the database itself, several times a second."""
    miscounted: int = 0
    """By how many records the quota's counter is off at the end."""
    transfers: Counter = field(default_factory=Counter)
    """How many had each outcome. Each is also among the operations, as its counter's step."""
    account_totals: list[int] = field(default_factory=list)
    """Added up in the database itself, several times a second and at the end."""
    jobs: dict[str, str] = field(default_factory=dict)
    """The id of each run that was acknowledged, and the key that it adds to."""
    runs: dict[str, str] = field(default_factory=dict)
    """The status of every run at the end."""
    chats: list[Chat] = field(default_factory=list)
    replica_faults: list[tuple[float, float]] = field(default_factory=list)
    """Each kill or freeze began and ended at these monotonic times."""
    surprises: list[str] = field(default_factory=list)
    """Answers that no fault excuses, such as a 500."""
