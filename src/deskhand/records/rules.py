"""The store's rules, in the order in which a write is judged: access, the saving switch, a held
key, the collection's rules, the quota. A refused write leaves the ledger as it was."""

from decimal import Decimal
from typing import Any, Protocol

from deskhand import errors
from deskhand.config.data import DataSettings
from deskhand.config.schemas import violation
from deskhand.config.units import format_size
from deskhand.records.erasures import Erased
from deskhand.records.names import fold, key_range, stored_key
from deskhand.records.rows import Address, Stored
from deskhand.records.values import decode_value, encode_value
from deskhand.records.view import Pool, Span
from deskhand.records.writes import Outcome, Take, Write


class State(Protocol):
    """What a write is judged against and applied to: the ledger, or changes held in memory."""

    settings: DataSettings
    now: float
    last_version: int
    records: int
    bytes: int

    def get(self, address: Address) -> Stored | None: ...

    def change(self, write: Write, address: Address, new: Stored | None) -> None: ...


def addresses_read_by(write: Write, settings: DataSettings) -> list[Address]:
    """Return the write's address and, under `keys_from`, the one that must vouch for it."""
    rules = settings.rules(write.collection)
    key = fold(write.key, rules.key_case)
    if rules.keys_from is None:
        return [(write.collection, key)]
    source_key = fold(key, settings.rules(rules.keys_from).key_case)
    return [(write.collection, key), (rules.keys_from, source_key)]


def pool_of(take: Take, settings: DataSettings) -> Pool:
    claim, access = take.claim, take.claim.access
    access.check_read(take.collection)
    _check_access(claim)
    keys = key_range(take.prefix, settings.rules(take.collection).key_case)
    span = Span(take.collection, *keys, access.held_to(take.collection))
    into, claimant = settings.rules(claim.collection), None
    # A key that `keys_from` keeps for another customer must not block the keys behind it.
    customer = claim.customer or access.customer
    if into.keys_from == take.collection and (customer or access.from_model):
        claimant = customer or ""
    return Pool(span, claim.collection, into.key_case, claimant)


def check_not_erased(write: Write, erased: Erased) -> None:
    if write.access.began is not None:
        erased.check(write.access.customer, write.customer, began=write.access.began)


def apply(write: Write, ledger: State) -> Outcome:
    _check_access(write)
    if write.operation != "delete" and not ledger.settings.saving:
        raise errors.SavingDisabled(
            "Saving is switched off for this project, so nothing was saved. "
            "Its owner can switch it on with 'data.saving'."
        )
    key_case = ledger.settings.rules(write.collection).key_case
    key = stored_key(write.key, key_case) if key_case else write.key
    address = (write.collection, key)
    old = ledger.get(address)
    visible = old is not None and write.access.sees(write.collection, old.customer)

    if old and write.operation == "claim":
        return Outcome(visible and old.owner == write.owner != "")
    if old and not visible and write.operation != "delete":
        raise errors.NotYourRecord(
            f"The key {key!r} is taken by a record that is not this customer's, so nothing was "
            "saved. Use another key."
        )
    _check_version(write, old if visible else None)
    if write.operation == "delete":
        if visible:
            ledger.change(write, address, None)
        return Outcome(visible)

    value = _new_value(write, old)
    new = _new_record(write, key, value or (old.value if old else "0"), old, ledger)
    if value is None:
        return Outcome(False, False, key, new)
    _check_rules(write, old, new, ledger)
    check_growth(old is None, new.bytes - (old.bytes if old else 0), ledger)
    ledger.change(write, address, new)
    return Outcome(True, old is None, key, new)


def _check_access(write: Write) -> None:
    write.access.check_write(write.collection)
    if write.collection not in write.access.own_only:
        return
    if write.access.customer is None:
        raise errors.CustomerRequired(
            f"Records in {write.collection!r} belong to a customer, and this call has none, "
            "so nothing was saved. The customer must be identified first."
        )
    if write.customer not in (None, write.access.customer):
        raise errors.NotYourRecord(
            f"In {write.collection!r} only the current customer's records can be written. "
            "Leave 'customer' out."
        )


def _check_version(write: Write, old: Stored | None) -> None:
    if write.if_version is not None and write.if_version != (old.version if old else 0):
        state = f"is at version {old.version}" if old else "does not exist"
        raise errors.VersionConflict(
            f"The record {write.key!r} {state}, but version {write.if_version} was expected. "
            "Read it again, then repeat the change."
        )


def _new_value(write: Write, old: Stored | None) -> str | None:
    """Return the value after the write, or None if an increment would pass its maximum."""
    if write.operation == "merge" and old:
        fields = decode_value(old.value)
        if not isinstance(fields, dict):
            raise errors.InvalidArguments(
                f"The record {write.key!r} is not an object, so it has no fields. Use set."
            )
        return encode_value(fields | decode_value(write.value))
    if write.operation == "increment":
        number, step = decode_value(old.value) if old else 0, decode_value(write.value)
        if type(number) not in (int, float):
            raise errors.InvalidArguments(
                f"The record {write.key!r} is not a number. Set it to one, or use another key."
            )
        whole = isinstance(number, int) and isinstance(step, int)
        # In decimal, so that 0.1 and 0.2 make 0.3.
        total = number + step if whole else float(Decimal(repr(number)) + Decimal(write.value))
        return None if write.maximum is not None and total > write.maximum else encode_value(total)
    return write.value


def _new_record(write: Write, key: str, value: str, old: Stored | None, ledger: State) -> Stored:
    access = write.access
    customer = access.customer if write.collection in access.own_only else write.customer
    by_agent = access.from_model
    written_for = access.customer if write.author.agent else None
    expires_at = ledger.now + (write.ttl or ledger.settings.ttl(write.collection))
    if old and write.operation != "set":
        by_agent, written_for = by_agent or bool(old.by_agent), written_for or old.written_for
        expires_at = expires_at if write.ttl else old.expires_at
    elif old and old.owner is not None and not write.ttl:
        expires_at = max(expires_at, old.expires_at)
    return Stored(
        version=ledger.last_version + 1,
        created_at=old.created_at if old else ledger.now,
        updated_at=ledger.now,
        expires_at=expires_at,
        customer=customer or (old.customer if old else None),
        owner=old.owner if old else write.owner if write.operation == "claim" else None,
        by_agent=by_agent,
        written_for=written_for,
        writes=old.writes + 1 if old else 1,
        bytes=len(key.encode()) + len(value.encode()),
        value=value,
    )


def _check_rules(write: Write, old: Stored | None, new: Stored, ledger: State) -> None:
    rules = ledger.settings.rules(write.collection)
    if old and rules.write_once:
        raise errors.WriteOnce(
            f"The key {write.key!r} is already used in {write.collection!r} and cannot be "
            "written again, so nothing was saved. Treat it as taken."
        )
    if not old and rules.keys_from:
        source = ledger.get(addresses_read_by(write, ledger.settings)[1])
        # One answer for both causes, so that it does not reveal another customer's keys.
        if source is None or not _may_use(source, new.customer or write.access.customer, write):
            raise errors.UnknownKey(
                f"{write.key!r} is not a valid key of {rules.keys_from!r}, so nothing was saved. "
                "Check how it is spelled."
            )
    if rules.value_schema and (cause := _violation(rules.value_schema, new.value)):
        raise errors.SchemaViolation(
            f"The value does not fit {write.collection!r}: {cause}. Correct it and save again."
        )


def _violation(schema: dict[str, Any], value_json: str) -> str | None:
    # A fault in checking one value must not fail the other writes of its batch.
    try:
        return violation(schema, decode_value(value_json))
    except ArithmeticError:
        return "a number in it is too large to be checked"
    except RecursionError:
        return "the collection's schema refers to itself without end"


def _may_use(source: Stored, customer: str | None, write: Write) -> bool:
    by_operator = customer is None and not write.access.from_model
    return by_operator or source.customer in (None, customer)


def check_growth(more_records: int, more_bytes: int, ledger: State) -> None:
    quota = ledger.settings.quota
    if more_records > 0 and ledger.records + more_records > quota.records:
        full = f"{quota.records:,} records"
    elif more_bytes > 0 and ledger.bytes + more_bytes > quota.size:
        full = format_size(quota.size)
    else:
        return
    raise errors.QuotaExceeded(
        f"This would pass the project's quota of {full}, so nothing was saved. "
        "Its owner can delete records or raise 'data.quota'."
    )
