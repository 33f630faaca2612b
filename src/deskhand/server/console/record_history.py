"""What each change in a record's history changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest

from deskhand.records import Change
from deskhand.records.results import expiry
from deskhand.server.console.conflicts import changed_fields


@dataclass(frozen=True)
class HistoryEntry:
    change: Change
    fields: list[str] = field(default_factory=list)
    expiry_changed: bool = False
    customer_changed: bool = False

    @property
    def expires_at(self) -> datetime | None:
        return expiry(self.change.expires or 0)


def entries(history: list[Change]) -> Iterator[HistoryEntry]:
    """Compare each change with the one before it. The newest comes first."""
    for change, before in zip_longest(history, history[1:]):
        if not (before and before.has_value and change.has_value):
            yield HistoryEntry(change)
            continue
        known = None not in (before.expires, change.expires)
        yield HistoryEntry(
            change,
            changed_fields(before.value, change.value),
            expiry_changed=known and before.expires != change.expires,
            customer_changed=before.customer != change.customer,
        )
