"""One group commit: the writes, takes and transactions that were waiting, judged in order."""

import json
import time
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from itertools import takewhile
from typing import NamedTuple

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.errors import DeskhandError
from deskhand.records import commits, replays, rules
from deskhand.records.access import Access
from deskhand.records.commits import Commit, Committed, Conditions, Conflict
from deskhand.records.erasures import Erased
from deskhand.records.ledger import Ledger
from deskhand.records.names import fold
from deskhand.records.replays import Replays
from deskhand.records.results import Taken
from deskhand.records.rows import Address
from deskhand.records.values import decode_value
from deskhand.records.view import Pool
from deskhand.records.writes import Outcome, Take, Write


class Request(NamedTuple):
    what: Write | Take | Commit
    began: float


Answer = Outcome | Taken | Committed | Conflict | None
"""None asks the caller to come again, since what it changes is reserved."""


async def judge(requests: Sequence[Request], ledger: Ledger) -> list[Answer | DeskhandError]:
    items = [request.what for request in requests]
    writes = sum(len(item.writes) if isinstance(item, Commit) else 1 for item in items)
    most_bytes = writes * (limits.KEY_BYTES + limits.VALUE_BYTES)
    # What has expired must not count against the quota, so it goes first where it could.
    while ledger.could_pass_quota(writes, most_bytes) and await ledger.remove_expired():
        pass
    await ledger.load({at for item in items for at in _addresses(item, ledger.settings)})
    known = Replays(ledger)
    await known.load(map(_operation_id, items))
    times = [each.began for item in items for each in _accesses(item) if each.began is not None]
    erased = Erased(ledger.project, {})
    if times:
        erased = await Erased.since(ledger.transaction, ledger.project, min(times))
    batch, answers = (
        _Batch(ledger, known, erased, _FreeKeys(ledger)),
        list[Answer | DeskhandError](),
    )
    for number, (item, began) in enumerate(requests):
        try:
            if isinstance(item, Write):
                answers.append(batch.write(item, began))
            elif isinstance(item, Take):
                answers.append(await batch.take(item, began, items[number:]))
            else:
                answers.append(await batch.commit(item))
        except DeskhandError as refusal:
            answers.append(refusal)
    await known.flush()
    await ledger.reservations.flush(ledger.transaction, ledger.project)
    return answers


def _addresses(item: Write | Take | Commit, settings: DataSettings) -> list[Address]:
    if isinstance(item, Write):
        return rules.addresses_read_by(item, settings)
    return list(item.reads.records) if isinstance(item, Commit) else []


def _operation_id(item: Write | Take | Commit) -> str | None:
    if isinstance(item, Write):
        return item.operation_id
    return item.caller.operation_id if isinstance(item, Commit) else item.claim.operation_id


def _accesses(item: Write | Take | Commit) -> Iterator[Access]:
    if isinstance(item, Commit):
        yield item.caller.access
        yield from (judged.write.access for judged in item.writes)
    else:
        yield item.access if isinstance(item, Write) else item.claim.access


@dataclass
class _FreeKeys:
    """Takes that follow each other share one search, for as long as nothing else changes."""

    ledger: Ledger
    pool: Pool | None = None
    version: int = 0
    keys: deque[str] = field(default_factory=deque)

    async def first(self, take: Take, coming: Sequence[Write | Take | Commit]) -> str | None:
        """Return the first free key, with all that its claim is judged by loaded."""
        ledger, pool = self.ledger, rules.pool_of(take, self.ledger.settings)
        if (pool, ledger.last_version) == (self.pool, self.version):
            while self.keys and ledger.get((pool.into, fold(self.keys[0], pool.key_case))):
                self.keys.popleft()
            if self.keys:
                return self.keys[0]
        alike = takewhile(lambda item: isinstance(item, Take) and item[:2] == take[:2], coming)
        keys = await ledger.free_keys(pool, len(list(alike)))
        addresses = {(take.collection, key) for key in keys}
        for key in keys:
            addresses.update(rules.addresses_read_by(take.claim_of(key), ledger.settings))
        await ledger.load(addresses)
        self.pool, self.version, self.keys = pool, ledger.last_version, deque(keys)
        return keys[0] if keys else None

    def note_claimed(self) -> None:
        self.version = self.ledger.last_version


class _Batch(NamedTuple):
    ledger: Ledger
    replays: Replays
    erased: Erased
    free_keys: _FreeKeys

    def write(self, write: Write, began: float) -> Outcome | None:
        rules.check_not_erased(write, self.erased)
        if outcome := self.replays.first_outcome(write):
            return outcome
        if self._must_wait(write, began):
            return None
        outcome = rules.apply(write, self.ledger)
        self.replays.remember(write, outcome)
        return outcome

    async def take(
        self, take: Take, began: float, coming: Sequence[Write | Take | Commit]
    ) -> Taken | None:
        ledger, claim = self.ledger, take.claim
        rules.check_not_erased(claim, self.erased)
        target = replays.target("take", take.collection, claim.collection, take.prefix)
        if first := self.replays.first_result(claim.operation_id, target):
            return Taken(*json.loads(first))
        taken, customers = Taken(False), {claim.customer, claim.access.customer}
        if key := await self.free_keys.first(take, coming):
            claim, address = take.claim_of(key), (take.collection, key)
            if self._must_wait(claim, began):
                return None
            stored = ledger.get(address)
            assert stored
            rules.apply(claim, ledger)
            self.free_keys.note_claimed()
            taken = Taken(True, key, decode_value(stored.value), stored.customer)
            customers |= {stored.customer, stored.written_for}
        if claim.operation_id:
            result = json.dumps(astuple(taken))
            self.replays.remember_result(
                claim.operation_id, target, claim.author.run, result, filter(None, customers)
            )
        return taken

    async def commit(self, commit: Commit) -> Committed | Conflict | None:
        ledger, caller = self.ledger, commit.caller
        after, target = ledger.last_version, replays.target("transaction")
        if caller.operation_id and caller.access.began is not None:
            self.erased.check(caller.access.customer, began=caller.access.began)
        if first := self.replays.first_result(caller.operation_id, target):
            ledger.reservations.release(caller.id)
            return Committed(after, first)
        if until := ledger.reservations.blocked_until(caller.began, commit.changed):
            conflict = self._conflict(commit, commits.first_subject(commit), until)
            # A first attempt goes to wait in its own process, so that only a few keep asking.
            return None if commit.reserve_seconds else conflict
        if subject := await commits.outdated(commit, ledger):
            return self._conflict(commit, subject)
        if not (unsaved := commits.judge_again(commit, ledger, self.erased)):
            return self._conflict(commit, "the quota")
        ledger.reservations.release(caller.id)
        if commit.failed:
            return Committed(after, None)
        for change in unsaved.changes:
            ledger.change(*change)
        if not (caller.operation_id and commit.result):
            return Committed(after, None)
        result = commit.versions.real_in(commit.result, after)
        self.replays.remember_result(
            caller.operation_id, target, caller.author.run, result, commit.customers
        )
        return Committed(after, result)

    def _must_wait(self, write: Write, began: float) -> bool:
        reservations = self.ledger.reservations
        if not reservations.held:
            return False
        written = rules.addresses_read_by(write, self.ledger.settings)[:1]
        return reservations.blocked_until(began, written) is not None

    def _conflict(
        self, commit: Commit, subject: Hashable, blocked_until: float | None = None
    ) -> Conflict:
        ledger, caller, reads = self.ledger, commit.caller, commit.reads
        until = (blocked_until or time.time()) + commit.reserve_seconds
        # One who waits asks again and again, and that should not cost a write each time.
        if commit.reserve_seconds and not (
            blocked_until and ledger.reservations.has(caller.id, until)
        ):
            ledger.reservations.reserve(
                caller.id, caller.began, until, reads.collections(), list(reads.records)
            )
        conditions = Conditions(ledger.settings, ledger.records, ledger.bytes, self.erased)
        return Conflict(subject, conditions)
