"""Warnings about a process that changes whichever record the model names.

What the model chose is followed from a process's input through its nodes and subprocesses, until
a guard shows that the record is the customer's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from deskhand.config.definition import Definition
from deskhand.config.nodes import DataNode, Node, Place, walk
from deskhand.errors import Problem
from deskhand.project.checks.references import ends_process, names_in, names_of, node_ids

# A claim and a take only ever make a new record.
_CHANGING = ("set", "merge", "delete", "increment")
_NOT_THE_CUSTOMER = re.compile(r"!=\s*\(?\s*run\.customer|run\.customer[\w\s|)]*!=")


def warnings(definition: Definition) -> Iterator[Problem]:
    tracer = _Tracer(definition)
    for agent in definition.agents.values():
        for name in agent.processes:
            tracer.trace(name, frozenset({"input"}))
        written = agent.data.write if agent.data and agent.data.enabled else []
        for name, process in definition.processes.items():
            if process.trigger.record and process.trigger.record.collection in written:
                tracer.trace(name, frozenset({"input.value"}))
    return iter(tracer.found)


@dataclass(frozen=True)
class _Trust:
    """What is known at one point of a process."""

    chosen: frozenset[str]
    """The model decides these names' values, and all that is under them."""
    cleared: frozenset[str] = frozenset()
    """These were shown to name a record of the customer's own."""

    def doubts(self, names: set[str]) -> bool:
        return any(
            _is_within(name, each) or _is_within(each, name)
            for name in names
            if not any(_is_within(name, safe) for safe in self.cleared)
            for each in self.chosen
        )

    def with_name(self, name: str, is_chosen: bool) -> "_Trust":
        chosen = self.chosen | {name} if is_chosen else self.chosen - {name}
        return _Trust(chosen, frozenset(n for n in self.cleared if not _is_within(n, name)))


def _is_within(name: str, outer: str) -> bool:
    return f"{name}.".startswith(f"{outer}.")


class _Tracer:
    def __init__(self, definition: Definition) -> None:
        self.found: list[Problem] = []
        self._definition = definition
        self._traced: set[tuple[str, frozenset[str]]] = set()

    def trace(self, process: str, chosen: frozenset[str]) -> None:
        if (process, chosen) not in self._traced:
            self._traced.add((process, chosen))
            nodes = self._definition.processes[process].nodes
            self._nodes(process, nodes, ("nodes",), _Trust(chosen))

    def _nodes(self, process: str, nodes: list[Node], place: Place, trust: _Trust) -> _Trust:
        for index, node in enumerate(nodes):
            here, is_chosen = (*place, index), trust.doubts(names_of(node))
            if node.kind == "if":
                trust = self._if(process, node, here, trust)
            elif node.transaction:
                trust = self._nodes(process, node.transaction, (*here, "transaction"), trust)
            elif node.do:
                inside = trust.with_name("item", is_chosen)
                inside = self._nodes(process, node.do, (*here, "do"), inside)
                trust = replace(trust, chosen=trust.chosen | inside.chosen - {"item"})
            elif node.process:
                self.trace(node.process.name, _chosen_input(node.process.input, trust))
            elif data := node.data:
                if self._is_unguarded(process, node, data, trust):
                    self._warn(process, here, data)
                # Only the key of a get can name another's record here, if it was not found.
                is_chosen &= not data.own_only or data.op == "get"
            if node.id:
                is_own = node.data and node.data.own_only
                name = f"nodes.{node.id}.key" if is_own else f"nodes.{node.id}"
                trust = trust.with_name(name, is_chosen or bool(node.agent))
        return trust

    def _if(self, process: str, node: Node, place: Place, trust: _Trust) -> _Trust:
        going_on = []
        for branch in ("then", "else"):
            inside, nodes = trust, node.branches[branch]
            for id, read in self._tested_reads(process, node):
                if branch in _owner_branches(node, id, read):
                    chosen = {name for name in inside.chosen if not _is_within(name, f"nodes.{id}")}
                    inside = _Trust(frozenset(chosen), inside.cleared | names_in(read.key))
            inside = self._nodes(process, nodes, (*place, branch), inside)
            going_on += [] if ends_process(nodes) else [inside]
        first, last = (going_on[0], going_on[-1]) if going_on else (trust, trust)
        return _Trust(first.chosen | last.chosen, first.cleared & last.cleared)

    def _tested_reads(self, process: str, condition: Node) -> Iterator[tuple[str, DataNode]]:
        tested = node_ids(names_of(condition))
        for _, node in walk(self._definition.processes[process].nodes):
            if node.id and node.id in tested and node.data and node.data.op == "get":
                yield node.id, node.data

    def _is_unguarded(self, process: str, node: Node, data: DataNode, trust: _Trust) -> bool:
        key = names_in(data.key)
        if data.op not in _CHANGING or data.own_only or not trust.doubts(key):
            return False
        # A key with the customer or the run in it is nobody else's.
        if key & {"run.customer", "run.conversation", "run.id"}:
            return False
        if data.op != "delete" and self._definition.settings.data.rules(data.target).write_once:
            return False
        # A counter of attempts must be shared by all who try, or a new chat would reset it.
        return data.maximum is None or not any(
            f"nodes.{node.id}.incremented" in names_of(other)
            for _, other in walk(self._definition.processes[process].nodes)
        )

    def _warn(self, process: str, place: Place, data: DataNode) -> None:
        self.found.append(
            self._definition.documents[f"processes/{process}"].problem(
                (*place, "data"),
                f"This changes a record in {data.target!r} by a key that the model supplies, so "
                "anyone who chats could change another customer's. Add 'own_only: true', or first "
                "get the record and stop unless its customer is run.customer.",
            )
        )


def _owner_branches(condition: Node, id: str, read: DataNode) -> tuple[str, ...]:
    """Return the branches of an `if` that run only when the record read is the customer's."""
    names, text = names_of(condition), str(condition.condition)
    if read.own_only and f"nodes.{id}.found" in names:
        return ("else",) if re.search(rf"\bnot[\s(]+nodes\.{id}\.found", text) else ("then",)
    if read.own_only:
        # A missing record has no value, so the condition itself fails the run.
        return () if re.search(r"\b(default|defined)\b", text) else ("then", "else")
    fields = (f"nodes.{id}.customer", f"nodes.{id}.value")
    if "run.customer" in names and any(name.startswith(fields) for name in names):
        return ("else",) if _NOT_THE_CUSTOMER.search(text) else ("then",)
    return ()


def _chosen_input(written: Any, trust: _Trust) -> frozenset[str]:
    """Return the parts of a subprocess's input that the model decides."""
    parts = {"input": written}
    if isinstance(written, dict):
        parts = {f"input.{field}": value for field, value in written.items()}
    return frozenset(name for name, value in parts.items() if trust.doubts(names_in(value)))
