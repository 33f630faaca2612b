"""What a transaction hands in, and how it is checked and applied under the ledger's lock."""

import re
import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from deskhand.config.data import DataSettings
from deskhand.errors import DeskhandError
from deskhand.records import rules, spans
from deskhand.records.access import Access, Author
from deskhand.records.erasures import Erased
from deskhand.records.ledger import Ledger
from deskhand.records.overlay import Unsaved
from deskhand.records.rows import Address, Stored
from deskhand.records.spans import Fingerprint
from deskhand.records.view import Pool, Span
from deskhand.records.writes import Write


class PendingVersions:
    """Stand-ins for the versions of writes that have not committed, which nobody knows yet.

    They are higher than any real version, and random enough to be found again in any text.
    """

    def __init__(self) -> None:
        # Sixteen digits that begin with an 8 are still exact in JavaScript.
        self.mark = str(8 * 10**11 + secrets.randbelow(10**11))
        self.base = int(self.mark) * 10**4

    def real(self, version: int, after: int) -> int:
        """`after` is the project's last version before the commit."""
        return after + version - self.base if 0 < version - self.base < 10**4 else version

    def real_in(self, text: str, after: int) -> str:
        if self.mark not in text:
            return text
        return re.sub(self.mark + r"\d{4}", lambda m: str(self.real(int(m[0]), after)), text)


@dataclass
class ReadSet:
    records: dict[Address, Stored | None] = field(default_factory=dict)
    spans: list[tuple[Span, Fingerprint]] = field(default_factory=list)
    pools: list[tuple[Pool, int, list[str]]] = field(default_factory=list)
    """Each has the number of free keys that were asked for, and those that were found."""

    def collections(self) -> set[str]:
        """Return the collections in which a new key could matter."""
        pooled = {name for pool, _, _ in self.pools for name in (pool.span.collection, pool.into)}
        return pooled | {span.collection for span, _ in self.spans}


class Judged(NamedTuple):
    write: Write
    at: float
    refusal: str | None
    """It is the code of the error that the transaction's code was given."""


class Conditions(NamedTuple):
    """A write is judged by these, besides records."""

    settings: DataSettings
    records: int
    bytes: int
    erased: Erased


class Caller(NamedTuple):
    """These stay the same through all the attempts of a transaction."""

    id: int
    began: float
    author: Author
    access: Access
    operation_id: str | None


@dataclass
class Commit:
    caller: Caller
    settings: DataSettings
    versions: PendingVersions
    reads: ReadSet
    writes: list[Judged]
    changed: list[Address]
    failed: bool
    """The code raised an error. It is checked that the error was deserved, and nothing is saved."""
    result: str | None
    """It is the JSON to keep under the operation id."""
    customers: set[str]
    """The result may hold these customers' data."""
    reserve_seconds: float
    """If this attempt loses, what it read is reserved for so long."""


class Committed(NamedTuple):
    after_version: int
    result: str | None


class Conflict(NamedTuple):
    subject: Hashable
    """Transactions that lost over the same subject take turns."""
    conditions: Conditions


async def outdated(commit: Commit, ledger: Ledger) -> Hashable | None:
    """Name something that the transaction read and that no longer holds."""
    if commit.settings is not ledger.settings and commit.settings != ledger.settings:
        return "the settings"
    reads = commit.reads
    for address, seen in reads.records.items():
        now = ledger.get(address)
        if (seen and seen.version) != (now and now.version):
            return _subject(commit, address)
    if reads.spans:
        await ledger.flush()
        wanted = [span for span, _ in reads.spans]
        merged = any(ledger.imports.published_in(span.collection) for span in wanted)
        found = await spans.fingerprints(
            ledger.transaction, ledger.project, wanted, ledger.now, merged
        )
        for (span, fingerprint), current in zip(reads.spans, found, strict=True):
            if fingerprint != current:
                return span.collection
    for pool, most, keys in reads.pools:
        if await ledger.free_keys(pool, most) != keys:
            return pool.into
    return None


def _subject(commit: Commit, address: Address) -> Hashable:
    """Those who scan a collection or take from it lose to each other, whichever key it shows in."""
    return address[0] if address[0] in commit.reads.collections() else address


def first_subject(commit: Commit) -> Hashable:
    return _subject(commit, commit.changed[0])


def judge_again(commit: Commit, ledger: Ledger, erased: Erased) -> Unsaved | None:
    """Return the changes with their real versions, or None if a write now fares otherwise."""
    after = ledger.last_version
    unsaved = Unsaved(ledger.get, ledger.settings, after, ledger.records, ledger.bytes)
    for write, at, expected in commit.writes:
        unsaved.now, refusal = at, None
        if write.if_version:
            write = replace(write, if_version=commit.versions.real(write.if_version, after))
        try:
            rules.check_not_erased(write, erased)
            rules.apply(write, unsaved)
        except DeskhandError as error:
            refusal = error.code
        if refusal != expected:
            return None
    return unsaved
