"""What the store answers. A missing record or a lost claim is a result, not an error."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from deskhand.records.access import Author


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def expiry(seconds: float) -> datetime | None:
    return None if seconds == math.inf else moment(seconds)


@dataclass(slots=True)
class Record:
    collection: str
    key: str
    value: Any
    version: int
    _created: float
    _updated: float
    _expires: float
    """Times are kept as seconds since 1970, and become dates only for the few callers who ask."""
    customer: str | None
    by_agent: bool
    """A model had a say in the value."""
    written_for: str | None
    """This customer had an agent write the value."""

    @property
    def created_at(self) -> datetime:
        return moment(self._created)

    @property
    def updated_at(self) -> datetime:
        return moment(self._updated)

    @property
    def expires_at(self) -> datetime | None:
        return expiry(self._expires)

    def to_json(self) -> dict[str, Any]:
        return {
            "collection": self.collection,
            "key": self.key,
            "value": self.value,
            "version": self.version,
            "created_at": self.created_at.isoformat(),
            "updated_at": self.updated_at.isoformat(),
            "expires_at": self.expires_at and self.expires_at.isoformat(),
            "customer": self.customer,
        }


@dataclass(frozen=True, slots=True)
class Claim:
    claimed: bool
    created: bool
    """It is True only for the call that took the key, and not for its owner's repeats."""


@dataclass(frozen=True, slots=True)
class Taken:
    taken: bool
    """It is False when the pool has no free key."""
    key: str | None = None
    value: Any = None
    """It is the value of the pool's record."""
    customer: str | None = None
    """The pool's record belongs to this customer."""

    def to_json(self) -> dict[str, Any]:
        return {"taken": self.taken, "key": self.key, "value": self.value}


@dataclass(frozen=True, slots=True)
class Increment:
    incremented: bool
    """It is False when the step would have passed the maximum; nothing changed then."""
    value: int | float


@dataclass(frozen=True, slots=True)
class KeyPage:
    keys: list[str]
    cursor: str | None
    """Pass it back for the next page. It is None on the last."""

    @property
    def truncated(self) -> bool:
        return self.cursor is not None


@dataclass(frozen=True, slots=True)
class RecordPage:
    records: list[Record]
    cursor: str | None
    unreadable: dict[str, int] = field(default_factory=dict)
    """It has each field that a condition or the order could not read, and in how many records."""

    @property
    def truncated(self) -> bool:
        return self.cursor is not None

    def to_json(self) -> dict[str, Any]:
        found = [record.to_json() for record in self.records]
        return {"records": found, "cursor": self.cursor, **_if_any(self.unreadable)}


@dataclass(frozen=True, slots=True)
class Count:
    count: int
    unreadable: dict[str, int] = field(default_factory=dict)
    """It is as in `RecordPage`."""

    def to_json(self) -> dict[str, Any]:
        return {"count": self.count, **_if_any(self.unreadable)}


def _if_any(unreadable: dict[str, int]) -> dict[str, Any]:
    return {"unreadable": unreadable} if unreadable else {}


def unreadable_warning(collection: str, unreadable: dict[str, int]) -> str:
    cells = " and ".join(
        f"{path!r} in {count:,} record{'s' * (count != 1)}" for path, count in unreadable.items()
    )
    return (
        f"Warning: could not read {cells} as the type that was compared, so the answer may be "
        f"incomplete or out of order. Declare the type under data.collections.{collection}.fields "
        "in deskhand.yaml. If it is declared, check 'locale' and correct those records."
    )


@dataclass(frozen=True, slots=True)
class Change:
    version: int
    time: datetime
    operation: str
    author: Author
    value: Any
    has_value: bool
    """It is False for a delete, and once the record has expired."""
    customer: str | None = None
    expires: float | None = None
    """It is in seconds since 1970, infinite for never, and None where it was not kept."""

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "time": self.time.isoformat(),
            "operation": self.operation,
            "author": self.author.to_json(),
            **({"value": self.value} if self.has_value else {}),
        }


@dataclass(frozen=True, slots=True)
class Deletion:
    key: str
    version: int
    time: datetime
    author: Author


@dataclass(frozen=True, slots=True)
class Usage:
    records: int
    bytes: int
    """It counts keys and values as UTF-8."""
