"""Warnings about a write that rests on a read, when another run may come between the two."""

from collections.abc import Iterator
from dataclasses import dataclass

from deskhand.config.definition import Definition
from deskhand.config.nodes import DataNode, Node, Place, walk
from deskhand.errors import Problem
from deskhand.project.checks.references import ends_process, names_in, names_of, node_ids


@dataclass(frozen=True)
class _Source:
    """A data node whose result a later node may depend on."""

    place: Place
    op: str
    collection: str
    writes: bool
    keys: frozenset[str]
    """These are the names in its key, and the name of that key in its result."""


def warnings(definition: Definition) -> Iterator[Problem]:
    changing = _changing_collections(definition)
    for name, process in definition.processes.items():
        document = definition.documents[f"processes/{name}"]
        dependencies = _Dependencies()
        dependencies.follow(process.nodes, ("nodes",), set(), set())
        for place, write, sources in dependencies.writes:
            # Only one run wins a claim or a take, and `if_version` refuses a changed record.
            if write.op in ("claim", "take") or write.if_version is not None:
                continue
            # A claim on the same key lets only one run go on.
            claimed = {key for each in sources if each.op == "claim" for key in each.keys}
            fresh = {each.collection for each in sources if _in_one_transaction(each.place, place)}
            stale = [
                each
                for each in sources
                if not each.writes
                and each.collection in changing - fresh
                and not each.keys & claimed
            ]
            if read := min(stale, key=lambda each: document.line(each.place), default=None):
                yield document.problem(
                    (*place, "data"),
                    f"This write depends on what line {document.line(read.place)} read from "
                    f"{read.collection!r}, and another run may change that in between. "
                    "Put the read and the write in one 'transaction'.",
                )


def _changing_collections(definition: Definition) -> set[str]:
    """Return what the project itself writes. A list that only the staff edit is no race."""
    agents, processes = definition.agents.values(), definition.processes.values()
    return {
        name for each in agents if each.data and each.data.enabled for name in each.data.write
    } | {
        node.data.target
        for process in processes
        for _, node in walk(process.nodes)
        if node.data and node.data.writes
    }


def _in_one_transaction(one: Place, other: Place) -> bool:
    if "transaction" not in one:
        return False
    length = one.index("transaction") + 1
    return one[:length] == other[:length]


class _Dependencies:
    """Finds the data nodes that decide each write, through values and through conditions."""

    def __init__(self) -> None:
        self.writes: list[tuple[Place, DataNode, set[_Source]]] = []
        self._by_id: dict[str, set[_Source]] = {}

    def follow(
        self, nodes: list[Node], place: Place, deciding: set[_Source], looped: set[_Source]
    ) -> set[_Source]:
        """Follow some nodes, and return what decides whether the process goes on after them."""
        exits: set[_Source] = set()
        for index, node in enumerate(nodes):
            here, names = (*place, index), names_of(node)
            sources = {each for id in node_ids(names) for each in self._by_id.get(id, ())}
            if any(name.split(".")[0] == "item" for name in names):
                sources |= looped
            if data := node.data:
                if data.writes:
                    self.writes.append((here, data, sources | deciding | exits))
                keys = frozenset({*names_in(data.key), f"nodes.{node.id}.key"})
                sources = sources | {_Source(here, data.op, data.collection, data.writes, keys)}
            for name, branch in node.branches.items():
                inside = deciding | exits | sources
                inner = self.follow(branch, (*here, name), inside, sources if node.do else looped)
                if inner or ends_process(branch):
                    exits |= inner | sources
            if node.id:
                self._by_id[node.id] = sources
        return exits
