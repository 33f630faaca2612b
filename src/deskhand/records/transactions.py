"""Runs a transaction's code on an overlay, with no lock, until an attempt commits."""

import json
import secrets
import time
from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, cast

from deskhand import limits
from deskhand.errors import InvalidJson, TimedOut, ValueTooLarge
from deskhand.records.access import Access, Author
from deskhand.records.attempt import Attempt
from deskhand.records.commits import Caller, Commit, Committed, Conditions, PendingVersions
from deskhand.records.erasures import Erased
from deskhand.records.retry_queue import RetrySlot
from deskhand.records.store import Store, transaction_began

T = TypeVar("T")

_SPARE_SECONDS = 0.5


async def run(
    store: Store,
    work: Callable[[Attempt], Awaitable[T]],
    author: Author,
    access: Access,
    operation_id: str | None,
) -> T:
    store.check_on()
    began = transaction_began.get() or time.time()
    caller = Caller(secrets.randbits(52), began, author, access, operation_id)
    # The first attempt supposes that there is room and that nobody was erased, which saves two
    # reads. If the commit finds otherwise, it tells the next attempt how things stand.
    conditions = Conditions(await store.settings(), 0, 0, Erased(store.project, {}))
    slot = RetrySlot(store.retry_queues)
    try:
        for lost in range(limits.TRANSACTION_ATTEMPTS):
            attempt, started = Attempt(store, conditions), time.monotonic()
            result, text, error = await _try(work, attempt, caller)
            patience = 2 * (time.monotonic() - started) + _SPARE_SECONDS * (1 + lost / 4)
            commit = Commit(
                caller,
                conditions.settings,
                attempt.versions,
                attempt.reads.noted,
                attempt.writes,
                changed=[] if error else list(attempt.unsaved.changed),
                failed=error is not None,
                result=text,
                customers=attempt.customers() | set(filter(None, [access.customer])),
                reserve_seconds=patience if lost else 0,
            )
            answer = await store.commit(commit)
            if isinstance(answer, Committed):
                if answer.result is not None:
                    return cast("T", json.loads(answer.result))
                if error:
                    raise error
                if not commit.changed:
                    return cast("T", result)
                return cast(
                    "T", _with_real_versions(result, attempt.versions, answer.after_version, {})
                )
            conditions = answer.conditions
            await slot.hold(answer.subject, patience)
    finally:
        slot.end()
    raise TimedOut(
        f"What this transaction read had changed in each of {limits.TRANSACTION_ATTEMPTS} "
        "attempts, so nothing was saved. See that it writes only through the records that it is "
        "given, and reads none that expire while it runs."
    )


async def _try(
    work: Callable[[Attempt], Awaitable[T]], attempt: Attempt, caller: Caller
) -> tuple[T | None, str | None, Exception | None]:
    """Return the result and its JSON, or the error. None of them counts until it is validated."""
    token = transaction_began.set(caller.began)
    try:
        result = await work(attempt)
        return result, result_json(result) if caller.operation_id else None, None
    except Exception as error:
        return None, None, error
    finally:
        attempt.reads.ended = True
        transaction_began.reset(token)


def result_json(result: Any) -> str:
    try:
        text = json.dumps(result, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidJson(
            f"A transaction with an operation id must return JSON, so nothing was saved: {error}."
        ) from None
    if size > limits.TRANSACTION_RESULT_BYTES:
        raise ValueTooLarge(
            f"The transaction's result is over {limits.TRANSACTION_RESULT_BYTES // 1024**2} MiB, "
            "so nothing was saved. Read less in it, or return less."
        )
    return text


def _with_real_versions(
    value: Any, versions: PendingVersions, after: int, seen: dict[int, Any]
) -> Any:
    """Return a result with real versions for pending ones. What holds none is not copied."""
    if type(value) is int:
        real = versions.real(value, after)
        return value if real == value else real
    if type(value) is str:
        return versions.real_in(value, after)
    parts: dict[Any, Any]
    if isinstance(value, dict):
        parts = value
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {each.name: getattr(value, each.name, None) for each in fields(value)}
    else:
        return value
    if id(value) not in seen:
        seen[id(value)] = value
        new = {
            name: _with_real_versions(part, versions, after, seen) for name, part in parts.items()
        }
        if any(new[name] is not part for name, part in parts.items()):
            seen[id(value)] = _rebuilt(value, new)
    return seen[id(value)]


def _rebuilt(value: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(parts.values())
    value = copy(value)
    for name, part in parts.items():
        if isinstance(value, dict):
            value[name] = part
        else:
            object.__setattr__(value, name, part)
    return value
