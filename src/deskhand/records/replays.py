"""The first result of each write that carried an operation id, for when it is sent again."""

import json
import math
from collections.abc import Iterable
from hashlib import sha256

from deskhand import limits
from deskhand.db import Bulk, Row, Transaction
from deskhand.errors import CustomerErased, InvalidArguments
from deskhand.records.ledger import SWEEP_ROWS, Ledger
from deskhand.records.names import fold
from deskhand.records.rows import Stored
from deskhand.records.writes import Outcome, Write

_LOAD = Bulk(
    "SELECT id, customer, target, outcome, value FROM {rows}"
    " JOIN record_operations ON project = given.p AND id = given.i",
    p="bigint",
    i="text",
)
_SAVE = Bulk(
    "INSERT INTO record_operations (project, id, expires_at, run, customer, target, outcome, value)"
    " SELECT * FROM {rows}",
    project="bigint",
    id="text",
    expires_at="float8",
    run="text",
    customer="text",
    target="text",
    outcome="text",
    value="text",
)
_EXPIRED = "project = ? AND expires_at <= ?"
# A result may hold several customers' data. Each gets a row like this, whose target is its id.
_MENTION = "mention"


def target(*names: str) -> str:
    """Name a write by a hash, since a key may be a phone number and this outlives the record."""
    return sha256(" ".join(names).encode()).hexdigest()


def _target(write: Write) -> str:
    return target(write.operation, write.collection, write.key)


class Replays:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known: dict[str, Row] = {}
        self._new: list[Row] = []

    async def load(self, operation_ids: Iterable[str | None]) -> None:
        ids = {(self._ledger.project, id) for id in operation_ids if id}
        for found in await self._ledger.transaction.fetch_bulk(_LOAD, list(ids)):
            self._known[found[0]] = tuple(found)[1:]

    def first_outcome(self, write: Write) -> Outcome | None:
        if not (known := self._first(write.operation_id, write.operation_id and _target(write))):
            return None
        customer, _, outcome, value = known
        succeeded, created, stamps, by_agent = json.loads(outcome)
        if stamps is None:
            return Outcome(succeeded, created)
        # Only what an answer shows was kept: the version and the times, whose it is, the value.
        stored = Stored._make([*stamps, customer, None, by_agent, None, 0, 0, value or write.value])
        key = fold(write.key, self._ledger.settings.rules(write.collection).key_case)
        return Outcome(succeeded, created, key, stored)

    def remember(self, write: Write, outcome: Outcome) -> None:
        if write.operation_id is None:
            return
        stored, run = outcome.stored, write.author.run
        known = (
            stored and (stored.customer or stored.written_for),
            _target(write),
            json.dumps([*outcome[:2], stored and stored[:4], bool(stored and stored.by_agent)]),
            # A set or a claim brings its value along when it is replayed.
            stored.value if stored and write.operation in ("merge", "increment") else None,
        )
        self._add(write.operation_id, run, known)

    def first_result(self, operation_id: str | None, target: str) -> str | None:
        """Return the JSON that a transaction or a take gave when it had this id before."""
        if not (known := self._first(operation_id, target)):
            return None
        if known[3] is None:
            raise CustomerErased(
                "This operation has taken effect already, but its result was erased with a "
                "customer's data. Do not send it again."
            )
        return str(known[3])

    def remember_result(
        self, operation_id: str, target: str, run: str | None, result: str, customers: Iterable[str]
    ) -> None:
        first, *others = list[str | None](customers) or [None]
        self._add(operation_id, run, (first, target, "result", result))
        for number, customer in enumerate(others):
            # No caller's id holds a control character.
            self._add(f"{operation_id}\x01{number}", run, (customer, operation_id, _MENTION, None))

    def _first(self, operation_id: str | None, target: str | None) -> Row | None:
        known = self._known.get(operation_id or "")
        if known and known[1] != target:
            raise InvalidArguments(
                "This operation id was already used for another write. Give each its own."
            )
        return known

    def _add(self, operation_id: str, run: str | None, known: Row) -> None:
        self._known[operation_id] = known
        # A run may resume at any time, so its ids stay until it is removed.
        until = math.inf if run else self._ledger.now + limits.OPERATION_ID_SECONDS
        self._new.append((self._ledger.project, operation_id, until, run, *known))

    async def flush(self) -> None:
        await self._ledger.flush((_SAVE, self._new))


async def sweep(ledger: Ledger) -> int:
    some = ledger.transaction.some_rows("record_operations", _EXPIRED, SWEEP_ROWS)
    removed = await ledger.transaction.execute(
        f"DELETE FROM record_operations WHERE {some} RETURNING 1",
        ledger.project,
        ledger.now,
    )
    return len(removed)


async def forget_customer(transaction: Transaction, project: int, customer: str) -> None:
    await transaction.execute(
        "UPDATE record_operations SET value = NULL WHERE project = ? AND id IN (SELECT target"
        " FROM record_operations WHERE project = ? AND customer = ? AND outcome = ?)",
        *(project, project, customer, _MENTION),
    )
    await transaction.execute(
        "UPDATE record_operations SET customer = NULL, value = NULL"
        " WHERE project = ? AND customer = ?",
        project,
        customer,
    )


async def forget_run(transaction: Transaction, project: int, run: str) -> None:
    await transaction.execute(
        "DELETE FROM record_operations WHERE project = ? AND run = ?", project, run
    )
