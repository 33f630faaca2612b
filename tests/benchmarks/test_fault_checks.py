"""The fault run's checks find each kind of violation, and accuse no history that could be true."""

import math

import pytest

from benchmarks.faults import transfers
from benchmarks.faults.checks import violations
from benchmarks.faults.history import History, Operation


def at(began, ended, kind, value=None, outcome="done", key="a/k", **more):
    """With no end, the outcome is unknown."""
    if ended is None:
        ended, outcome = math.inf, "unknown"
    return Operation(kind, key, value, began, ended, outcome, **more)


def step(began, ended, number=None, kind="increment"):
    return at(began, ended, kind, number, key="counters/k")


def found_in(operations=(), **rest):
    return {kind for kind, _ in violations(History(10, list(operations), **rest))}


WRONG = {
    "double claim": [
        [at(0, 1, "claim", 1), at(5, 6, "claim", 2)],
        [at(0, 1, "claim", 1, ttl=5), at(3, 4, "claim", 2, ttl=5)],
        [at(0, 1, "claim", 1), at(2, None, "claim", 2), at(3, 4, "get", 2)],
        [at(0, 1, "claim", 1), at(2, 3, "claim", 2), at(4, 5, "delete")],
    ],
    "lost write": [
        [at(0, 1, "set", 1), at(2, 3, "get")],
        [at(0, 1, "claim", 1, ttl=5), at(2, 3, "get")],
        [at(0, 1, "set", 1), at(2, 3, "set", 2), at(4, 5, "get", 1)],
        [at(0, 1, "set", 1), at(2, None, "set", 2), at(3, 4, "get", 2), at(5, 6, "get", 1)],
        [at(0, 1, "set", 1), at(2, 3, "delete"), at(4, 5, "get", 1)],
        [step(0, 2, 1), step(1, 3, 1)],
        [step(0, 1, 1), step(0, None), step(2, 3, None, "get")],
    ],
    "phantom write": [
        [at(0, 1, "set", 1, "refused"), at(2, 3, "get", 1)],
        [at(0, 1, "claim", 1, "lost")],
        [step(0, None), step(1, 2, 3)],
    ],
    "expired read": [
        [at(0, 1, "set", 1, ttl=1), at(3, 4, "get", 1)],
        [at(0, None, "set", 1, ttl=1), at(3, 4, "get", 1, expires_at=2)],
    ],
}
POSSIBLE = [
    [at(0, 3, "claim", 1), at(1, 2, "claim", 2, "lost"), at(1, None, "claim", 3)],
    [at(0, None, "claim", 1), at(1, 2, "claim", 2, "lost"), at(3, 4, "get", 1)],
    [at(0, 4, "claim", 1, ttl=5), at(4, 6, "claim", 2, ttl=5)],
    [at(0, 1, "claim", 1), at(2, None, "delete"), at(3, 4, "claim", 2)],
    [at(0, None, "set", 1), at(1, 2, "get"), at(3, 4, "set", 2), at(8, 9, "get", 1)],
    [at(0, None, "set", 1, ttl=1), at(8, 9, "get", 1, expires_at=8.5)],
    [at(0, 3, "set", 1), at(1, 2, "set", 2), at(4, 5, "get", 1)],
    [at(0, 2, "set", 1, ttl=3), at(2.5, 3, "get")],
    [at(0, None, "delete"), at(1, 2, "set", 1), at(3, 4, "get")],
    [step(0, None), step(1, 2, 1), step(3, 4, 3), step(3, None), step(5, 6, 3, "get")],
]


@pytest.mark.parametrize(("kind", "operations"), [(k, ops) for k in WRONG for ops in WRONG[k]])
def test_a_violation_is_found(kind, operations):
    assert found_in(operations) == {kind}


@pytest.mark.parametrize("operations", POSSIBLE)
def test_what_could_be_true_is_no_violation(operations):
    assert found_in(operations) == set()


def test_a_total_that_was_wrong_for_a_moment_is_a_half_commit():
    right = transfers.TOTAL
    assert found_in(account_totals=[right, right]) == set()
    assert found_in(account_totals=[right, right - 5, right]) == {"half commit"}


def test_the_quota_may_be_reached_but_not_passed():
    assert found_in(live_records=[9, 10]) == set()
    assert found_in(live_records=[10, 11, 10]) == found_in(miscounted=-1) == {"quota overshoot"}


@pytest.mark.parametrize(
    ("runs", "total", "kinds"),
    [
        ({"r": "succeeded"}, 1111, set()),
        ({"r": "running"}, 101, {"unfinished run"}),
        ({}, 100, {"unfinished run"}),
        ({"r": "succeeded", "triggered": "failed"}, 1111, {"unfinished run"}),
        ({"r": "succeeded"}, 1011, {"lost write"}),
        ({"r": "succeeded"}, 1121, {"phantom write"}),
    ],
)
def test_every_run_ends_with_each_effect_once(runs, total, kinds):
    read = at(0, 1, "get", total, key="jobs/1")
    assert found_in(jobs={"r": "jobs/1"}, runs=runs, last_reads=[read]) == kinds
