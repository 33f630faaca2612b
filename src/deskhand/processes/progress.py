"""Reads a run's journal for people: what its nodes did, and what a retry would not see."""

import re
from typing import Any

from deskhand.config.definition import Definition
from deskhand.config.nodes import Place
from deskhand.db import Database
from deskhand.errors import DeskhandError
from deskhand.processes.run import Run
from deskhand.records import Records
from deskhand.records.results import moment

PASS = re.compile(r"\[(\d+)\]")
"""It matches the pass of a loop in a node's path."""
PAUSING = ("wait", "approval", "confirm")
"""These nodes begin in one step, and have no result until a later one."""
_RECORDS_COMPARED = 50


class Progress:
    def __init__(self, run: Run, steps: list[Any]) -> None:
        self._run = run
        self._last_step = steps[-1]["function_id"] if steps else 0
        self._nodes: list[tuple[int, dict[str, Any]]] = []
        began: dict[str, int] = {}
        for step in steps:
            entry, path = step["output"] or {}, step["function_name"]
            start = step["started_at_epoch_ms"]
            if "id" not in entry:
                began[path] = start
                continue
            start = began.pop(path, start) if entry["kind"] in PAUSING else start
            times = {
                "started_at": _time(start),
                "finished_at": _time(step["completed_at_epoch_ms"]),
            }
            for node in _with_inner_nodes({**entry, "path": path}):
                self._nodes.append((step["function_id"], node | times))
        if run.waiting and steps and "id" not in (steps[-1]["output"] or {}):
            self._add_parked(run.waiting, steps[-1])

    def _add_parked(self, waiting: dict[str, Any], begun: Any) -> None:
        """Add a node that waits in a worker's memory, and so has no step to show yet."""
        path, time = begun["function_name"], _time(begun["started_at_epoch_ms"])
        if self._nodes and (last := self._nodes[-1][1])["path"] == path and "error" in last:
            # This is only the pause between two attempts.
            return
        question = waiting.get("question", waiting.get("confirm"))
        kind = "approval" if "question" in waiting else "confirm" if question else "wait"
        given = {"until": waiting["until"]} if kind == "wait" else {"question": question}
        node = {"id": waiting["node"], "kind": kind, "input": given, "result": None, "path": path}
        self._nodes.append((self._last_step + 1, node | {"started_at": time, "finished_at": time}))

    @classmethod
    async def load(cls, database: Database, run: Run) -> "Progress":
        from deskhand.processes import durable

        exists = await durable.has_journals(database)
        return cls(run, await durable.steps_of(database.url, run.id) if exists else [])

    def nodes(self, from_step: int = 0) -> list[dict[str, Any]]:
        return [node for step, node in self._nodes if step >= from_step]

    def has_identified(self) -> bool:
        return any(node["kind"] == "identify" and "result" in node for node in self.nodes())

    def running(self, definition: Definition) -> dict[str, Any] | None:
        """Return the node that is under way. The row's note of it is stale once its step ends."""
        run, noted = self._run, self._run.running
        if run.status != "running" or not noted or noted["step"] != self._last_step + 1:
            return None
        label = _label(definition, run.process, noted["path"])
        return {"id": label, "path": noted["path"], "started_at": noted["started_at"]}

    async def changed_records(self, records: Records) -> list[dict[str, str]]:
        """Return the records that have changed since nodes before the failed one got them."""
        seen: dict[tuple[str, str], dict[str, Any]] = {}
        for step, node in self._nodes:
            kept = step < (self._run.rewind_to or 0) and node["kind"] == "data" and "result" in node
            # Some older journals do not name the collection, and a large transaction omits inputs.
            given = node.get("input")
            if kept and isinstance(given, dict) and {"collection", "key"} <= given.keys():
                name = given["collection"], str(given["key"])
                # What the run itself wrote afterwards is no news to it.
                if given["op"] == "get" or name in seen:
                    seen[name] = node
        return [
            {"collection": collection, "key": key}
            for (collection, key), node in list(seen.items())[-_RECORDS_COMPARED:]
            if await _has_changed(records, collection, key, node)
        ]


async def _has_changed(records: Records, collection: str, key: str, node: dict[str, Any]) -> bool:
    try:
        record = await records.get(collection, key)
    except DeskhandError:
        # The run must still be shown while the datastore is switched off.
        return False
    if "version" in (result := node["result"]):
        return not record or record.version != result["version"]
    # With `own_only`, a record that existed may have read as missing, so its time decides.
    return bool(
        "found" in result and record and record.updated_at.isoformat() > node["finished_at"]
    )


def _time(milliseconds: int | None) -> str:
    return moment((milliseconds or 0) / 1000).isoformat()


def _with_inner_nodes(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a node, and after a transaction the nodes inside it."""
    node = {k: part for k, part in entry.items() if k not in ("step", "inner", "failed_node")}
    if node["kind"] == "transaction" and "result" in node:
        node["result"] = {"committed": True}
    undone = {"undone": True} if "error" in node else {}
    return [node, *(inner | undone for inner in entry.get("inner", ()))]


def _label(definition: Definition, process: str, path: str) -> str:
    """Return the name that the node at a path will have in the journal."""
    here, _, deeper = PASS.sub("", path).partition("/")
    if here == "output":
        return here
    parts = here.split(".")
    node = definition.processes[process].nodes[int(parts[0])]
    for branch, index in zip(parts[1::2], parts[2::2], strict=True):
        node = node.branches[branch][int(index)]
    if node.process and deeper:
        return _label(definition, node.process.name, deeper)
    place: Place = ("nodes", *(int(part) if part.isdigit() else part for part in parts))
    line = definition.documents[f"processes/{process}"].line(place)
    return node.id or f"{node.kind} at line {line}"
