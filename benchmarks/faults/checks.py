"""Finds what no correct store could have answered.

Nothing is assumed of a write whose outcome is unknown: it may have taken effect at any time after
it began, or never. Once a read has shown its value, it is known to have done so by then.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

from benchmarks.faults import chat_checks, transfers
from benchmarks.faults.shop import JOB_TOTAL

KINDS = (
    "double claim",
    "lost write",
    "phantom write",
    "half commit",
    "expired read",
    "quota overshoot",
    "unfinished run",
    *chat_checks.KINDS,
    "unexpected answer",
)


def violations(history):
    """Yield pairs of a kind and its evidence."""
    by_key = defaultdict(list)
    for operation in history.operations + history.last_reads:
        by_key[operation.key].append(operation)
    for key, operations in by_key.items():
        if key.startswith("counters/"):
            yield from _in_counter(operations)
        elif not key.startswith(("jobs/", "accounts/")):
            yield from _in_record(operations)
    yield from _in_accounts(history)
    yield from _in_quota(history)
    yield from _in_runs(history)
    yield from chat_checks.violations(history)
    yield from (("unexpected answer", surprise) for surprise in history.surprises)


def _in_record(operations):
    reads = [each for each in operations if each.kind == "get" and each.outcome == "done"]
    writes = _possible_writes(operations, reads)
    yield from _in_claims(writes, [each for each in operations if each.outcome == "lost"])
    for read in reads:
        if kind := _fault_of(read, writes):
            yield kind, read


def _possible_writes(operations, reads):
    first_seen = {read.value: read.ended for read in sorted(reads, key=lambda r: -r.ended)}
    return [
        replace(write, outcome="done", ended=min(write.ended, first_seen[write.value]))
        if write.kind != "delete" and write.value in first_seen
        else write
        for write in operations
        if write.kind != "get" and write.outcome in ("done", "unknown")
    ]


def _in_claims(writes, losers):
    claims = [write for write in writes if write.kind == "claim"]
    freed_from = min((write.began for write in writes if write.kind == "delete"), default=math.inf)
    for one, other in combinations([claim for claim in claims if claim.outcome == "done"], 2):
        began, ended = min(one.began, other.began), max(one.ended, other.ended)
        if ended < min(began + one.ttl, freed_from):
            yield "double claim", (one, other)
    for loser in losers:
        if not any(c.began <= loser.ended and loser.began <= c.ended + c.ttl for c in claims):
            yield "phantom write", loser


def _fault_of(read, writes):
    begun = [write for write in writes if write.began <= read.ended]
    # Whatever ended before this moment was surely overwritten before the read.
    overwritten_until = max((w.began for w in begun if w.ended < read.began), default=-math.inf)
    latest = [write for write in begun if write.ended >= overwritten_until]
    if read.value is None:
        may_be_gone = any(w.kind == "delete" or w.began + w.ttl <= read.ended for w in latest)
        return None if may_be_gone or overwritten_until == -math.inf else "lost write"
    write = next((write for write in begun if write.value == read.value), None)
    if write is None:
        return "phantom write"
    if read.began > min(write.ended + write.ttl, read.expires_at):
        return "expired read"
    return None if write in latest else "lost write"


def _in_counter(operations):
    """Each step is 1, so each answer says how many steps have taken effect."""
    steps = [each for each in operations if each.kind == "increment" and each.outcome != "refused"]
    begun = sorted(step.began for step in steps)
    given = Counter(step.value for step in steps if step.outcome == "done")
    answered = sorted(
        (each for each in operations if each.outcome == "done"), key=lambda e: e.ended
    )
    ends, highest = [each.ended for each in answered], [0]
    for each in answered:
        number, is_step = each.value or 0, each.kind == "increment"
        highest.append(max(highest[-1], number))
        at_least = highest[bisect_left(ends, each.began)] + is_step
        if number < at_least or (is_step and given[number] > 1):
            yield "lost write", each
        if number > bisect_right(begun, each.ended):
            yield "phantom write", each


def _in_accounts(history):
    for total in dict.fromkeys(history.account_totals):
        if total != transfers.TOTAL:
            yield "half commit", f"the accounts added up to {total}, not {transfers.TOTAL}"


def _in_quota(history):
    if (most := max(history.live_records, default=0)) > history.quota:
        yield "quota overshoot", f"{most} live records, where {history.quota} are allowed"
    if history.miscounted:
        yield "quota overshoot", f"the quota's counter is off by {history.miscounted}"


def _in_runs(history):
    for id, status in {**dict.fromkeys(history.jobs, "missing"), **history.runs}.items():
        if status != "succeeded":
            yield "unfinished run", f"{id} is {status}"
    totals = {read.key: read.value for read in history.last_reads}
    for id, key in history.jobs.items():
        if history.runs.get(id) == "succeeded" and (total := totals.get(key) or 0) != JOB_TOTAL:
            kind = "lost write" if total < JOB_TOTAL else "phantom write"
            yield kind, f"the runs of {key} added up to {total}, not {JOB_TOTAL}"
