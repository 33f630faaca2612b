"""A conversation's row, and the two leases in it."""

import time
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from deskhand.db import Row

LEASE_SECONDS = 15

Job = Literal["turn", "delivery"]


@dataclass
class Lease:
    """The right to do one of a conversation's jobs. It runs out if its holder dies."""

    holder: str | None = None
    due: float | None = None
    """Anyone may take the job from this time on. It is None while there is nothing to do."""

    def schedule(self) -> None:
        self.due = self.due or time.time()

    def take(self, holder: str) -> bool:
        if self.holder not in (None, holder) and (self.due or 0) > time.time():
            return False
        self.holder, self.due = holder, time.time() + LEASE_SECONDS
        return True

    def release(self, holder: str, *, more_to_do: bool) -> None:
        if self.holder == holder:
            self.holder, self.due = None, time.time() if more_to_do else None


@dataclass(frozen=True)
class Thread:
    """Says which conversation a channel means: the one with this customer at this address."""

    channel: str
    customer: str
    address: str = ""
    """Messages are delivered to it. It is empty where the customer comes for them."""
    name: str | None = None
    """The channel shows the customer under this name."""
    network: str | None = None
    """An anonymous visitor writes from this network, which has a share of the tokens."""
    locale: str | None = None
    """Notices are in this language, in place of the project's."""
    reply_context: str | None = None
    """The channel needs this in order to answer the latest message, such as a reply token."""

    @property
    def conversation_id(self) -> str:
        return f"{self.channel}:{self.address or self.customer}"


@dataclass
class Conversation:
    id: str
    agent: str
    customer: str | None
    created_at: float
    updated_at: float
    channel: str | None = None
    address: str = ""
    name: str | None = None
    network: str | None = None
    state: str = "agent"
    failed: bool = False
    """A turn or a delivery of it has failed."""
    turns: int = 0
    messages: int = 0
    last_number: int = 0
    locale: str | None = None
    reply_context: str | None = None
    received_at: float | None = None
    """The customer last wrote at this time."""
    assignee: str | None = None
    handoff_reason: str | None = None
    waiting_since: float | None = None
    """It lasts from a handoff until a person's first reply."""
    return_at: float | None = None
    takeovers: int = 0
    """A reply is withheld if this has changed since its turn began."""
    unread: int = 0
    """So many of the customer's messages wait for a person to look at them."""
    changed_at: float = 0
    """By the wall clock, something that the staff can see last changed at this time."""
    confirmations: int = 0
    """So many questions of `confirm` nodes are open, or have an outcome to tell the agent."""
    identified: str | None = None
    """A process found that this is the customer. It stays after `identified_until`."""
    identified_until: float | None = None
    turn: Lease = field(default_factory=Lease)
    delivery: Lease = field(default_factory=Lease)

    def customer_at(self, now: float) -> str | None:
        """Return the customer for whom the agent and its runs act at this time."""
        has_ended = self.identified_until is not None and self.identified_until <= now
        return self.identified if self.identified and not has_ended else self.customer

    @property
    def known_as(self) -> str | None:
        """The staff see this as its customer, also after an identification has ended."""
        return self.identified or self.customer

    @property
    def customers(self) -> set[str]:
        """The erasure of any of these removes the conversation."""
        return {each for each in (self.customer, self.identified) if each}

    @classmethod
    def from_row(cls, row: Row) -> "Conversation":
        values = dict(zip(_PLAIN, row, strict=False))
        leases = list(row)[len(_PLAIN) :]
        values["failed"] = bool(values["failed"])
        return cls(**values, turn=Lease(*leases[:2]), delivery=Lease(*leases[2:]))

    def to_row(self) -> list[Any]:
        leases = (self.turn.holder, self.turn.due, self.delivery.holder, self.delivery.due)
        return [*(getattr(self, name) for name in _PLAIN), *leases]


_PLAIN = [each.name for each in fields(Conversation) if each.type is not Lease]
COLUMN_NAMES = [*_PLAIN, "turn_holder", "turn_due", "delivery_holder", "delivery_due"]
COLUMNS = ", ".join(COLUMN_NAMES)
