"""Runs of three data nodes, beside a bare DBOS workflow of three steps."""

import itertools
import json

from dbos import DBOS

from benchmarks.store import table
from benchmarks.store.filling import value_of
from benchmarks.store.rounds import check, rates

TITLE = "Runs a second"
COLUMNS = ("At a time", "Plain nodes", "One transaction", "Bare", "Ratio", "Empty", "Ratio")
_KEY = "{{ input.event }}"
_NODES = [
    {"data": {"op": "claim", "collection": "events", "key": _KEY}},
    {"data": {"op": "set", "collection": "orders", "key": _KEY, "value": "{{ input.order }}"}},
    {"data": {"op": "set", "collection": "parcels", "key": _KEY, "value": {"packed": False}}},
]


_databases = []


@DBOS.step()
async def _step(key, value):
    if key is not None:
        await _databases[-1].execute("INSERT INTO bare VALUES (?, ?)", key, json.dumps(value))


@DBOS.workflow()
async def _workflow(keys, value):
    for key in keys:
        await _step(key, value)


async def measure(databases):
    """Each step of the bare workflow inserts one row, and those of the empty one do nothing.

    Both use the DBOS that the project launched, so the settings are the same.
    """
    files = {
        "processes/plain.yaml": {"nodes": _NODES},
        "processes/atomic.yaml": {"nodes": [{"transaction": _NODES}]},
    }
    async with databases.new_project(files) as project:
        events, rows = itertools.count(), itertools.count()
        _databases.append(project._store.database)
        await project._store.database.execute(
            "CREATE TABLE bare (key bigint PRIMARY KEY, value text)"
        )

        def runs_of(process):
            async def run():
                ended = await project.run(process, {"event": next(events), "order": value_of(0)})
                check(ended.status == "succeeded", "a run succeeds")

            return run

        async def bare():
            await _workflow([next(rows) for _ in range(3)], value_of(0))

        async def empty():
            await _workflow([None] * 3, value_of(0))

        sides = [runs_of("plain"), runs_of("atomic"), bare, empty]
        for callers in (1, 16):
            plain, ours, *peers = await rates(sides, callers, seconds=0.7)
            cells = [str(callers), f"{plain:.0f}", f"{ours:.0f}"]
            cells += [cell for peer in peers for cell in (f"{peer:.0f}", f"{ours / peer:.2f}")]
            table.row(databases.name, *cells, *table.verdict(ours / peers[0], at_least=1.3))
        check(await project.records.count("parcels") == next(events), "each run made its writes")
