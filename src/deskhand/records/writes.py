"""A requested write, and what came of it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from deskhand.records.access import Access, Author
from deskhand.records.rows import Stored

Operation = Literal["set", "edit", "claim", "merge", "increment", "delete"]


@dataclass(slots=True)
class Write:
    """Its names and value are valid. Whether it is allowed is judged under the ledger's lock."""

    operation: Operation
    collection: str
    key: str
    access: Access
    author: Author
    value: str
    """It is the JSON text of the value, the fields to merge, or the step of an increment."""
    ttl: float | None = None
    customer: str | None = None
    if_version: int | None = None
    owner: str = ""
    maximum: float | None = None
    operation_id: str | None = None


class Take(NamedTuple):
    collection: str
    prefix: str
    claim: Write
    """Its key is yet to be chosen."""

    def claim_of(self, key: str) -> Write:
        return replace(self.claim, key=key)


class Outcome(NamedTuple):
    succeeded: bool
    """It is False for a lost claim, an increment past its maximum, and a delete of nothing."""
    created: bool = False
    key: str = ""
    stored: Stored | None = None
