"""Turns a query's conditions into the ranges of indexes in which its records must be."""

from collections.abc import Mapping
from typing import NamedTuple

from deskhand.records.conditions import ORDERING_OPS, Condition, ordering_interval
from deskhand.records.fields import ABSENT, LAST_CHARACTER, PAST_ALL, READABLE, Field, Interval
from deskhand.records.indexes import Index
from deskhand.records.query import Query
from deskhand.records.words import terms, terms_decide, words_of

_MOST_BRANCHES = 100
_MOST_TERMS = 8


class Range(NamedTuple):
    id: int
    interval: Interval


class Plan(NamedTuple):
    branches: list[list[Range]]
    """A record that matches is in every range of at least one branch."""
    exact: bool
    """Every such record matches, too."""


_ANY_RECORD = Plan([[]], exact=False)


def plan(query: Query, ready: Mapping[str, Index]) -> Plan:
    parts = [
        _of_condition(each, query.fields[each.field], ready[each.field])
        if each.field in ready
        else _ANY_RECORD
        for each in query.conditions
    ]
    exact = all(part.exact for part in parts)
    if not query.needs_all:
        branches = [branch for part in parts for branch in part.branches]
        return Plan(branches, exact) if all(branches) else _ANY_RECORD
    branches = [[]]
    for part in sorted(parts, key=lambda part: len(part.branches)):
        if len(branches) * len(part.branches) > _MOST_BRANCHES:
            exact = False
        else:
            branches = [[*left, *right] for left in branches for right in part.branches]
    single = {index.id for index in ready.values()}
    return Plan([_intersected(branch, single) for branch in branches], exact)


def _intersected(ranges: list[Range], single: set[int]) -> list[Range]:
    """A record has one entry in each index of `single`, so two ranges there are their overlap."""
    overlaps: dict[int, Interval] = {}
    for index, interval in ranges:
        if index in single:
            overlaps[index] = interval.within(overlaps.get(index, interval))
    return [*map(Range._make, overlaps.items()), *(r for r in ranges if r.id not in single)]


def _of_condition(condition: Condition, field: Field, index: Index) -> Plan:
    def one_of(*intervals: Interval, exact: bool) -> Plan:
        return Plan([[Range(index.id, each)] for each in dict.fromkeys(intervals)], exact)

    op, wanted, is_text = condition.op, condition.value, field.type == "text"
    if op in ORDERING_OPS:
        return one_of(ordering_interval(condition, field), exact=True)
    if op == "exists":
        return one_of(Interval(READABLE, ABSENT) if wanted else Interval.only(ABSENT), exact=True)
    if op == "matches" and is_text:
        words = words_of(wanted)
        longest = sorted(terms(words), key=lambda term: (-len(term), term))
        ranges = [Range(index.words_id, Interval.only(term)) for term in longest[:_MOST_TERMS]]
        return Plan([ranges], terms_decide(words) and len(longest) <= _MOST_TERMS)
    if op == "starts_with" and is_text and wanted.strip():
        entry = field.entry(wanted)
        return one_of(Interval(entry, entry + LAST_CHARACTER), exact=False)
    if op not in ("eq", "in", "ne"):
        return _ANY_RECORD
    # Texts that differ in case share an entry, and so do all cells that cannot be read.
    intervals = [field.interval(operand) for operand in condition.operands]
    exact = not is_text and all(each.first[0] == READABLE for each in intervals)
    if op != "ne":
        return one_of(*intervals, exact=exact)
    [(first, past)] = intervals
    others = one_of(Interval(READABLE, first), Interval(past, PAST_ALL), exact=True)
    return others if exact else _ANY_RECORD
