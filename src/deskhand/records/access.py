"""Who is calling, and what they may touch."""

import json
from dataclasses import dataclass
from functools import cached_property

from deskhand.config.data import DataAccess
from deskhand.errors import CollectionNotAllowed, CollectionReadOnly
from deskhand.ids import optional_id


@dataclass(frozen=True)
class Author:
    """An agent and its conversation, a run and its node, or a person."""

    agent: str | None = None
    conversation: str | None = None
    run: str | None = None
    node: str | None = None
    person: str | None = None

    def to_json(self) -> dict[str, str]:
        fields = ("agent", "conversation", "run", "node", "person")
        return {name: value for name in fields if (value := getattr(self, name)) is not None}

    @cached_property
    def text(self) -> str:
        return json.dumps(self.to_json(), separators=(",", ":"))


@dataclass(frozen=True)
class Access:
    """The default is the operator's: every collection and every record."""

    readable: frozenset[str] | None = None
    writable: frozenset[str] | None = None
    own_only: frozenset[str] = frozenset()
    customer: str | None = None
    """The caller acts for this customer."""
    from_model: bool = False
    """A model had a say in what is written, so the addresses in it are not to be trusted."""
    run_owner: str | None = None
    """This run owns the caller's claims."""
    depth: int = 0
    """So many runs, each started by the one before, led to this call."""
    began: float | None = None
    """The caller's turn or run began at this time, and may not write for anyone erased since."""

    def __post_init__(self) -> None:
        optional_id("customer", self.customer)

    @classmethod
    def of_agent(
        cls, data: DataAccess, customer: str | None, depth: int = 0, began: float | None = None
    ) -> "Access":
        lists = (data.readable, data.write) if data.enabled else ([], [])
        readable, writable = map(frozenset, lists)
        own_only = frozenset(data.own_only)
        return cls(
            readable, writable, own_only, customer, from_model=True, depth=depth, began=began
        )

    def check_read(self, collection: str) -> None:
        if self.readable is not None and collection not in self.readable:
            raise CollectionNotAllowed(
                f"Collection {collection!r} is not open to this agent. "
                f"Its collections: {_listed(self.readable)}."
            )

    def check_write(self, collection: str) -> None:
        self.check_read(collection)
        if self.writable is not None and collection not in self.writable:
            raise CollectionReadOnly(
                f"Collection {collection!r} is read-only here. "
                f"Writable collections: {_listed(self.writable)}."
            )

    def held_to(self, collection: str) -> str | None:
        """Return the customer whose records alone the caller may list, or None for anyone's."""
        # No record belongs to the empty customer, so a caller who has none sees nothing.
        return (self.customer or "") if collection in self.own_only else None

    def sees(self, collection: str, record_customer: str | None) -> bool:
        if collection not in self.own_only:
            return True
        return self.customer is not None and record_customer == self.customer


def _listed(collections: frozenset[str]) -> str:
    return ", ".join(sorted(collections)) or "none"
