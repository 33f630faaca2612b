"""Warnings about a loop that one failed message would end."""

from collections.abc import Iterator

from deskhand.config.definition import Definition
from deskhand.config.nodes import Node, Place
from deskhand.errors import Problem


def warnings(definition: Definition) -> Iterator[Problem]:
    for name, process in definition.processes.items():
        for place in _unhandled_sends(definition, process.nodes, ("nodes",), False, {name}):
            yield definition.documents[f"processes/{name}"].problem(
                place,
                "This sends in a loop, so one recipient who cannot be reached ends it, and the "
                "rest get nothing. Add 'on_error: continue' to this node, or 'on_error: fail' "
                "if that is what you want.",
            )


def _unhandled_sends(
    definition: Definition, nodes: list[Node], place: Place, in_loop: bool, entered: set[str]
) -> Iterator[Place]:
    for index, node in enumerate(nodes):
        here, ends_loop = (*place, index), in_loop and "on_error" not in node.model_fields_set
        if ends_loop and node.send:
            yield here
        elif ends_loop and node.process and (called := node.process.name) not in entered:
            inner = definition.processes[called].nodes
            if any(_unhandled_sends(definition, inner, here, True, entered | {called})):
                yield here
        for name, branch in node.branches.items():
            inside = ends_loop or name == "do"
            yield from _unhandled_sends(definition, branch, (*here, name), inside, entered)
