"""Which of the records' fields a collection's table shows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from deskhand.records import Record

_USUAL_COLUMNS = 20
# The chosen names go into the address, which must stay short enough for a proxy.
_OFFERED_COLUMNS = 60


def commonest_fields(records: list[Record], most: int | None = _USUAL_COLUMNS) -> list[str]:
    """Return them in the order in which they first appear."""
    seen = Counter(name for each in records if isinstance(each.value, dict) for name in each.value)
    commonest = dict(seen.most_common(most))
    return [name for name in seen if name in commonest]


@dataclass(frozen=True)
class Columns:
    shown: list[str]
    hidden: list[str]
    offered: list[str]

    @classmethod
    def of(
        cls, records: list[Record], chosen: list[str], in_use: Iterable[str], *, every: bool
    ) -> "Columns":
        """With no choice made, show the commonest fields and those that the search uses."""
        present = commonest_fields(records, None)
        usual = {*commonest_fields(records), *in_use}
        shown = present if every else chosen or [name for name in present if name in usual]
        visible = set(shown)
        hidden = [name for name in present if name not in visible]
        offered = list(dict.fromkeys([*commonest_fields(records, _OFFERED_COLUMNS), *chosen]))
        return cls(shown, hidden, offered)
