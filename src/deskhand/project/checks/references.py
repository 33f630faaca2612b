"""The names that a process's templates refer to."""

from collections.abc import Iterable
from typing import Any

from deskhand.config.nodes import Node, is_template
from deskhand.processes import templates


def names_in(written: Any) -> set[str]:
    """Return the dotted names, such as `input.order`, in the templates of a value."""
    if isinstance(written, dict | list):
        parts = written.values() if isinstance(written, dict) else written
        return {name for part in parts for name in names_in(part)}
    return set(templates.names_in(written)) if is_template(written) else set()


def names_of(node: Node) -> set[str]:
    """Return the names that a node refers to, without those of the nodes inside it."""
    if node.transaction:
        return set()
    written = node.written
    if node.kind in ("if", "for_each") and isinstance(written, str):
        written = templates.braced(written)
    return names_in(written)


def node_ids(names: Iterable[str]) -> set[str]:
    return {name.split(".")[1] for name in names if name.startswith("nodes.")}


def ends_process(nodes: list[Node]) -> bool:
    """Say whether nothing runs after these nodes."""
    return any(node.kind in ("stop", "fail") for node in nodes)
