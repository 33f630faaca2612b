"""What `Records` needs of a store. The live store is one view, and an overlay on it is another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from deskhand.config.data import DataSettings
from deskhand.db import Row
from deskhand.records.names import key_range
from deskhand.records.results import Record, Taken
from deskhand.records.rows import Address, Stored
from deskhand.records.writes import Outcome, Take, Write

_EVERY_KEY = key_range("", None)


class Span(NamedTuple):
    """The live records of a collection, from the key `first` up to the key `past`."""

    collection: str
    first: str
    past: str
    customer: str | None
    """With a customer, it has only their records."""

    def holds(self, key: str, stored: Stored | None) -> bool:
        if stored is None or not self.first <= key < self.past:
            return False
        return self.customer in (None, stored.customer)

    @property
    def has_every_key(self) -> bool:
        return (self.first, self.past) == _EVERY_KEY

    def after(self, key: str | None, descending: bool = False) -> "Span":
        """Return what is left of it for a reader who has come as far as this key."""
        if key is None:
            return self
        if descending:
            return self._replace(past=min(self.past, key))
        return self._replace(first=max(self.first, just_after(key)))


def just_after(key: str) -> str:
    """No key holds NUL, so none lies between `key` and this."""
    return key + "\x01"


class Pool(NamedTuple):
    """The keys that a take chooses from."""

    span: Span
    into: str
    key_case: str | None
    """It is the `key_case` of `into`."""
    claimant: str | None
    """With a claimant, records that belong to any other customer are passed over."""

    def is_open_to_claimant(self, customer: str | None) -> bool:
        return self.claimant is None or customer in (None, self.claimant)


class Source(Protocol):
    """The records that an overlay lies on."""

    async def load(self, address: Address) -> Stored | None: ...

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]:
        """Return rows in the order of their keys. Each is a key and the fields of `Stored`."""

    async def count(self, span: Span) -> int: ...

    async def free_keys(self, pool: Pool, most: int) -> list[str]:
        """Return the first keys of a pool that nobody has claimed."""


class View(Protocol):
    async def settings(self) -> DataSettings: ...

    async def load(self, address: Address) -> Stored | None: ...

    async def keys(self, span: Span, most: int) -> list[str]: ...

    async def values(self, span: Span, most: int) -> Sequence[Row]:
        """Return rows that begin with a key and end with its value."""

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]: ...

    async def count(self, span: Span) -> int: ...

    def note_shown(self, records: Iterable[Record]) -> None:
        """Learn which of the rows that a query scanned have reached its caller."""

    async def write(self, write: Write) -> Outcome: ...

    async def take(self, take: Take) -> Taken: ...
