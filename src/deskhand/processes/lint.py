"""The mistakes in a process that show without running it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from deskhand.config.document import Document
from deskhand.config.nodes import Node, Place, walk
from deskhand.config.process import ProcessSettings
from deskhand.errors import Problem, suggestion
from deskhand.processes import templates

_ABOUT_RUN = ("id", "process", "customer", "conversation", "trigger", "started_at")
_IN_TRANSACTION = ("data", "function", "if", "for_each", "stop", "fail")


def mistakes(process: ProcessSettings, document: Document) -> Iterator[Problem]:
    first_at: dict[str, Place] = {}
    for place, node in walk(process.nodes):
        earlier = first_at.setdefault(node.id, place) if node.id else place
        if earlier != place and not _are_alternatives(earlier, place):
            yield document.problem((*place, "id"), f"Another node has the id {node.id!r} already.")
        if "transaction" in place:
            yield from _misfits_in_transaction(place, node, document)
    ran: set[str] = set()
    yield from _in_nodes(process.nodes, ("nodes",), ran, False, document, first_at)
    yield from _in_texts(("output",), ran, False, document, first_at)


def _misfits_in_transaction(place: Place, node: Node, document: Document) -> Iterator[Problem]:
    if node.kind not in _IN_TRANSACTION:
        yield document.problem(
            (*place, node.kind),
            f"'{node.kind}' cannot be in a transaction, which may be tried again or undone. "
            f"Move it before or after. A transaction holds: {', '.join(_IN_TRANSACTION)}.",
        )
    elif node.retry:
        yield document.problem(
            (*place, "retry"), "A transaction is tried again whole. Put 'retry' on the transaction."
        )


def _are_alternatives(one: Place, other: Place) -> bool:
    parting = next(({a, b} for a, b in zip(one, other, strict=False) if a != b), None)
    return parting == {"then", "else"}


def _in_nodes(
    nodes: list[Node],
    place: Place,
    ran: set[str],
    in_loop: bool,
    document: Document,
    ids: Collection[str],
) -> Iterator[Problem]:
    """Lint the nodes, and add to `ran` those that may have run by the end."""
    for index, node in enumerate(nodes):
        here = (*place, index)
        if not node.transaction:
            yield from _in_texts((*here, node.kind), ran, in_loop, document, ids)
        before = set(ran)
        for name, branch in node.branches.items():
            inside = before | ({node.id} if node.id and node.kind == "if" else set())
            yield from _in_nodes(
                branch, (*here, name), inside, in_loop or name == "do", document, ids
            )
            ran |= inside
        if node.id:
            ran.add(node.id)


def _in_texts(
    under: Place, ran: set[str], in_loop: bool, document: Document, ids: Collection[str]
) -> Iterator[Problem]:
    for place, text in document.texts(*under):
        for source in templates.sources(place, text):
            if cause := templates.syntax_error(source):
                yield document.problem(place, f"This template is not valid: {cause}")
                continue
            for name in templates.names_in(source):
                if cause := _unknown(name, ran, in_loop, ids):
                    yield document.problem(place, cause)


def _unknown(name: str, ran: set[str], in_loop: bool, ids: Collection[str]) -> str | None:
    root, part, *_ = [*name.split("."), ""]
    roots = ["input", "headers", "nodes", "run", "now", *(["item", "index"] if in_loop else [])]
    if root in ("item", "index") and not in_loop:
        return f"{root!r} is known only inside 'for_each'."
    if root not in roots:
        choices = [*roots, *(f"nodes.{id}" for id in ran)]
        return f"A template cannot see {root!r}. {suggestion(root, choices)}"
    if root == "run" and part and part not in _ABOUT_RUN:
        return f"There is no run.{part}. {suggestion(part, _ABOUT_RUN)}"
    if root == "nodes" and part in ids and part not in ran:
        return f"The node {part!r} has not run at this point. Move it earlier."
    if root == "nodes" and part and part not in ran:
        return f"There is no node {part!r}. {suggestion(part, ran)}"
    return None


def customers_from_input(process: ProcessSettings) -> Iterator[Place]:
    """Find where a node takes its customer from the run's input."""
    for place, node in walk(process.nodes):
        written: Any = node.written
        customer = written.get("customer") if node.kind in ("data", "agent") else None
        if isinstance(customer, str) and any(
            name.split(".")[0] in ("input", "item") for name in templates.names_in(customer)
        ):
            yield (*place, node.kind, "customer")


def escaped_limits(
    process: ProcessSettings, processes: Mapping[str, ProcessSettings]
) -> Iterator[tuple[Place, int]]:
    """Find the subprocesses whose `concurrency` is stricter than their caller's."""
    for place, node in walk(process.nodes):
        limit = processes[node.process.name].concurrency if node.process else None
        if limit and not (process.concurrency and process.concurrency <= limit):
            yield (*place, "process"), limit
