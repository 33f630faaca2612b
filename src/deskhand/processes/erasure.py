"""Finds the runs that hold a customer's values, ends those that are theirs, and empties them."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from deskhand.config.definition import Definition
from deskhand.config.nodes import walk
from deskhand.processes import templates
from deskhand.processes.run import Run
from deskhand.processes.run_table import RunTable

_Path = tuple[str | int, ...]
_HEADER = re.compile(r"""headers\s*(?:\[|\.get\()\s*["']([^"']+)""")


async def runs_of(
    table: RunTable, definition: Definition | None, customer: str, conversations: Sequence[str] = ()
) -> list[tuple[Run, bool]]:
    """Return each run that holds the customer's values, and whether it is for them alone.

    A run that stopped early, or has not begun, has told nobody whose data it was given, so
    inputs, headers and outputs are searched for the id as well.
    """
    found = {run.id: (run, run.customer == customer) for run in await table.holding(customer)}
    fields = _customer_fields(definition)
    pattern = "%{}%".format(re.sub(r"[!%_]", r"!\g<0>", json.dumps(customer)[1:-1]))
    for run in await table.matching(pattern):
        held = {"input": run.input, "headers": run.headers, "output": run.output}
        paths = [
            path
            for path in _paths_to(customer, held)
            # A number could as well be a price, so it counts only where a customer is expected.
            if not customer.isdigit() or not fields.isdisjoint(path)
        ]
        if paths:
            # An id in a list is one customer among others.
            alone = any(all(isinstance(part, str) for part in path) for path in paths)
            found[run.id] = (run, run.customer == customer or (alone and not run.customer))
    for id in conversations:
        found |= {run.id: (run, True) for run in await table.where("conversation = ?", id)}
    return list(found.values())


async def adopt_runs(table: RunTable, customer: str, conversations: Sequence[str]) -> None:
    """Make these conversations' runs the customer's, and mark them for the erasure under way."""
    for id in conversations:
        await table.update({"customer": customer, "erased": True}, "conversation = ?", id)


async def erase_customer(
    table: RunTable, definition: Definition | None, customer: str, conversations: Sequence[str] = ()
) -> int:
    """Cancel the customer's own runs. Others that hold their values are emptied as they end."""
    from deskhand.processes.retention import forget_values

    runs = await runs_of(table, definition, customer, conversations)
    for run, is_theirs in runs:
        if is_theirs:
            await table.cancel(run.id, time.time())
        for marked in await table.update({"erased": True}, "id = ?", run.id):
            if marked.finished_at:
                await forget_values(table, marked)
    return len(runs)


def _paths_to(customer: str, value: Any, path: _Path = ()) -> Iterator[_Path]:
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths_to(customer, item, (*path, part))
    elif type(value) in (str, int) and str(value) == customer:
        yield path


def _customer_fields(definition: Definition | None) -> set[str]:
    """Return the names of the fields from which the project's nodes take a customer's id."""
    fields = {"customer", "customer_id"}
    for process in definition.processes.values() if definition else ():
        for _, node in walk(process.nodes):
            if node.kind in ("data", "agent", "send", "identify"):
                source = node.written.get("to" if node.send else "customer")
                names = templates.names_in(source) if isinstance(source, str) else ()
                fields.update(name.rpartition(".")[2] for name in names)
                fields.update(name.lower() for name in _HEADER.findall(str(source)))
    # A template's `headers["X-Buyer"]` is reported as `headers`, which would stand for them all.
    return fields - {"headers"}
