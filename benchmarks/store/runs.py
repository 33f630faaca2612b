"""Runs of three data nodes, beside a bare DBOS workflow of three steps that do nothing."""

import itertools

from dbos import DBOS

from benchmarks.store import table
from benchmarks.store.filling import value_of
from benchmarks.store.rounds import check, rates

TITLE = "Runs a second"
COLUMNS = ("At a time", "Plain nodes", "One transaction", "Bare DBOS", "Transaction to bare")
_KEY = "{{ input.event }}"
_NODES = [
    {"data": {"op": "claim", "collection": "events", "key": _KEY}},
    {"data": {"op": "set", "collection": "orders", "key": _KEY, "value": "{{ input.order }}"}},
    {"data": {"op": "set", "collection": "parcels", "key": _KEY, "value": {"packed": False}}},
]


@DBOS.step()
async def _step(given):
    return given


@DBOS.workflow()
async def _workflow(given):
    for _ in range(3):
        given = await _step(given)
    return given


async def measure(databases):
    """The bare workflow uses the DBOS that the project launched, so the settings are the same."""
    files = {
        "processes/plain.yaml": {"nodes": _NODES},
        "processes/atomic.yaml": {"nodes": [{"transaction": _NODES}]},
    }
    async with databases.new_project(files) as project:
        events = itertools.count()

        def runs_of(process):
            async def run():
                ended = await project.run(process, {"event": next(events), "order": value_of(0)})
                check(ended.status == "succeeded", "a run succeeds")

            return run

        async def bare():
            check(await _workflow(value_of(0)) == value_of(0), "the workflow gives its input")

        for callers in (1, 16):
            taken = await rates([runs_of("plain"), runs_of("atomic"), bare], callers, seconds=1)
            ratio = taken[1] / taken[2]
            cells = (str(callers), *(f"{rate:.0f}" for rate in taken), f"{ratio:.2f}")
            table.row(databases.name, *cells, *table.verdict(ratio, at_least=1.3))
        check(await project.records.count("parcels") == next(events), "each run made its writes")
