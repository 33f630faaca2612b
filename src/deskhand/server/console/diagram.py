"""A process as nested boxes, with what one run did in each."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.config.definition import Definition
from deskhand.config.nodes import Node
from deskhand.config.process import ProcessSettings
from deskhand.processes import Run
from deskhand.server.console.formats import as_text, listed
from deskhand.server.console.language import _, pgettext

_PASS = re.compile(r"\[(\d+)\]")


@dataclass(frozen=True)
class NodeExecution:
    """This records one time that a node ran."""

    passes: list[int]
    """These count the passes of the loops that it is in, from 1."""
    input: Any
    result: Any
    error: dict[str, Any] | None
    started_at: datetime
    seconds: float


@dataclass(frozen=True)
class DiagramNode:
    path: str
    kind: str
    title: str
    id: str | None
    summary: str
    written: Any
    branches: dict[str, list["DiagramNode"]]
    steps: list[NodeExecution]
    state: str
    """This is `done`, `failed`, `waiting`, `stopped` or `unreached`, or empty with no run."""


class Diagram:
    def __init__(
        self, definition: Definition, run: Run | None, entries: list[dict[str, Any]]
    ) -> None:
        self._definition = definition
        self._run = run
        self._steps: defaultdict[str, list[NodeExecution]] = defaultdict(list)
        for entry in entries:
            self._steps[_PASS.sub("", entry["path"])].append(_step(entry))

    def of(self, process: str, path: str = "") -> list[DiagramNode]:
        settings = self._definition.process(process)
        boxes = self._boxes(settings.nodes, path)
        if settings.output is not None:
            boxes.append(self._box(Node.model_validate({"stop": settings.output}), f"{path}output"))
        return boxes

    def _boxes(self, nodes: list[Node], path: str) -> list[DiagramNode]:
        return [self._box(node, f"{path}{index}") for index, node in enumerate(nodes)]

    def _box(self, node: Node, path: str) -> DiagramNode:
        branches = {
            name: self._boxes(nodes, f"{path}.{name}.")
            for name, nodes in node.branches.items()
            if nodes
        }
        steps = self._steps.get(path, [])
        state = self._state(node, steps)
        # Draw only as far as the run went, since a process may call itself.
        if node.process and any(each.startswith(f"{path}/") for each in self._steps):
            branches[node.process.name] = inner = self.of(node.process.name, f"{path}/")
            state = _state_within(inner)
        title = _title(node.kind)
        summary = _summary(node.kind, node.written)
        return DiagramNode(
            path, node.kind, title, node.id, summary, node.written, branches, steps, state
        )

    def _state(self, node: Node, steps: list[NodeExecution]) -> str:
        if self._run is None:
            return ""
        if not steps:
            return "unreached"
        if steps[-1].error:
            return "failed"
        if node.kind in ("approval", "confirm", "wait") and steps[-1].result is None:
            return "stopped" if self._run.finished_at else "waiting"
        return "done"


def _state_within(boxes: list[DiagramNode]) -> str:
    """Return the state of the last box that was reached."""
    last = next((box for box in reversed(boxes) if box.state != "unreached"), None)
    if last is None:
        return "done"
    states = [last.state, *map(_state_within, last.branches.values())]
    return next((state for state in states if state != "done"), "done")


def _step(entry: dict[str, Any]) -> NodeExecution:
    began, ended = (datetime.fromisoformat(entry[end]) for end in ("started_at", "finished_at"))
    passes = [int(index) + 1 for index in _PASS.findall(entry["path"])]
    outcome = entry.get("input"), entry.get("result"), entry.get("error")
    return NodeExecution(passes, *outcome, began, (ended - began).total_seconds())


def _title(kind: str) -> str:
    titles = {
        "data": pgettext("node", "Data"),
        "agent": pgettext("node", "Agent"),
        "function": pgettext("node", "Function"),
        "web": pgettext("node", "Web"),
        "http": "HTTP",
        "send": pgettext("node", "Send"),
        "hand_off": pgettext("node", "Hand off"),
        "if": pgettext("node", "If"),
        "for_each": pgettext("node", "For each"),
        "wait": pgettext("node", "Wait"),
        "approval": pgettext("node", "Approval"),
        "confirm": pgettext("node", "Ask the customer"),
        "identify": pgettext("node", "Identify"),
        "process": pgettext("node", "Process"),
        "stop": pgettext("node", "End"),
        "fail": pgettext("node", "Fail"),
    }
    return titles.get(kind, kind.capitalize())


def _summary(kind: str, written: Any) -> str:
    key_fields = {
        "data": ("op", "collection", "key"),
        "http": ("method", "url"),
        "send": ("channel", "text"),
        "hand_off": ("reason",),
        "approval": ("question",),
        "confirm": ("question",),
        "identify": ("customer",),
        "web": ("tool",),
        **dict.fromkeys(("agent", "function", "process"), ("name",)),
    }
    if kind == "stop" and isinstance(written, dict):
        return " · ".join(f"{name}: {as_text(value)}" for name, value in written.items())
    if kind not in key_fields:
        return as_text(written)
    return " · ".join(as_text(written[key]) for key in key_fields[kind] if written.get(key))


def triggers(process: ProcessSettings, timezone: str) -> list[str]:
    found, trigger = [], process.trigger
    if trigger.webhook:
        found.append(_("A webhook"))
    if trigger.schedule:
        found.append(
            _(
                "The schedule {cron} ({zone})",
                cron=trigger.schedule.cron,
                zone=trigger.schedule.timezone or timezone,
            )
        )
    if trigger.record:
        events = {
            "created": pgettext("a record is", "created"),
            "updated": pgettext("a record is", "updated"),
            "deleted": pgettext("a record is", "deleted"),
        }
        changed = listed((events[each] for each in trigger.record.on), "or")
        collection = trigger.record.collection
        found.append(
            _("A record in {collection} is {changed}", collection=collection, changed=changed)
        )
    if trigger.conversation:
        found.append(_("A conversation waits for a person"))
    return found or [_("A person or an agent")]
