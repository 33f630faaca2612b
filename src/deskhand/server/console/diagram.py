"""A process as nested boxes, with what one run did in each."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.config.nodes import Node
from deskhand.config.process import ProcessSettings
from deskhand.processes import Run
from deskhand.processes.progress import PASS, PAUSING
from deskhand.processes.run import in_brief
from deskhand.server.console.formats import as_text, listed
from deskhand.server.console.language import _, pgettext

# A box names its node by these parts of what the node was given.
_KEY_FIELDS = {
    "data": ("op", "collection", "into", "key"),
    "http": ("method", "url"),
    "send": ("channel", "text"),
    "hand_off": ("reason",),
    "identify": ("customer",),
    "web": ("tool",),
    "knowledge": ("name",),
    "transaction": (),
    **dict.fromkeys(("approval", "confirm"), ("question",)),
    **dict.fromkeys(("agent", "function", "process"), ("name",)),
}


@dataclass(frozen=True)
class NodeExecution:
    """This records one time that a node ran."""

    passes: list[int]
    """These count the passes of the loops that it is in, from 1."""
    input: Any
    result: Any
    error: dict[str, Any] | None
    started_at: datetime
    seconds: float | None
    """A node inside a transaction has no time of its own."""
    undone: bool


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
    """This is `done`, `undone`, `failed`, `running`, `waiting`, `stopped` or `unreached`, or
    empty with no run."""


class Diagram:
    def __init__(
        self,
        processes: Mapping[str, ProcessSettings],
        run: Run | None,
        entries: list[dict[str, Any]],
        running: dict[str, Any] | None = None,
    ) -> None:
        self._processes = processes
        self._run = run
        self._running = PASS.sub("", running["path"]) if running else ""
        self._latest = PASS.sub("", entries[-1]["path"]) if entries else ""
        self._steps: defaultdict[str, list[NodeExecution]] = defaultdict(list)
        for entry in entries:
            self._steps[PASS.sub("", entry["path"])].append(_step(entry))

    def of(self, process: str, path: str = "") -> list[DiagramNode]:
        settings = self._processes[process]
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
        state = self._state(node, path, steps)
        # Draw only as far as the run went, since a process may call itself.
        reached = (self._running, *self._steps) if node.process else ()
        if node.process and any(each.startswith(f"{path}/") for each in reached):
            branches[node.process.name] = inner = self.of(node.process.name, f"{path}/")
            state = _state_within(inner)
        title = node_title(node.kind)
        summary = _summary(node, steps[-1] if steps and state != "running" else None)
        return DiagramNode(
            path, node.kind, title, node.id, summary, node.written, branches, steps, state
        )

    def _state(self, node: Node, path: str, steps: list[NodeExecution]) -> str:
        if self._run is None:
            return ""
        if path == self._running:
            return "running"
        if not steps:
            return "unreached"
        if steps[-1].error:
            # Between two attempts, no step is under way.
            pausing = node.retry and path == self._latest and not self._running
            return self._run.status if pausing and self._is_active() else "failed"
        if steps[-1].undone:
            return "undone"
        if node.kind in PAUSING and steps[-1].result is None:
            return "stopped" if self._run.finished_at else "waiting"
        return "done"

    def _is_active(self) -> bool:
        return self._run is not None and self._run.status in ("running", "waiting")


def _state_within(boxes: list[DiagramNode]) -> str:
    """Return the state of the last box that was reached."""
    last = next((box for box in reversed(boxes) if box.state != "unreached"), None)
    if last is None:
        return "done"
    states = [last.state, *map(_state_within, last.branches.values())]
    return next((state for state in states if state != "done"), "done")


def _step(entry: dict[str, Any]) -> NodeExecution:
    began, ended = (datetime.fromisoformat(entry[end]) for end in ("started_at", "finished_at"))
    passes = [int(index) + 1 for index in PASS.findall(entry["path"])]
    outcome = entry.get("input"), entry.get("result"), entry.get("error")
    waits = entry["kind"] in PAUSING and not (entry.get("result") or entry.get("error"))
    timed = ".transaction." not in entry["path"] and not waits
    seconds = (ended - began).total_seconds() if timed else None
    return NodeExecution(passes, *outcome, began, seconds, entry.get("undone", False))


def node_title(kind: str) -> str:
    titles = {
        "data": pgettext("node", "Data"),
        "agent": pgettext("node", "Agent"),
        "function": pgettext("node", "Function"),
        "web": pgettext("node", "Web"),
        "knowledge": pgettext("node", "Knowledge"),
        "http": "HTTP",
        "send": pgettext("node", "Send"),
        "hand_off": pgettext("node", "Hand off"),
        "if": pgettext("node", "If"),
        "for_each": pgettext("node", "For each"),
        "wait": pgettext("node", "Wait"),
        "approval": pgettext("node", "Approval"),
        "confirm": pgettext("node", "Ask the customer"),
        "identify": pgettext("node", "Identify"),
        "transaction": pgettext("node", "Transaction"),
        "process": pgettext("node", "Process"),
        "stop": pgettext("node", "End"),
        "fail": pgettext("node", "Fail"),
    }
    return titles.get(kind, kind.capitalize())


def _summary(node: Node, step: NodeExecution | None) -> str:
    """Say what a node does: with the values of its latest step, or else as it is written."""
    kind, given = node.kind, node.written
    if kind == "stop":
        return in_brief(step.result if step and not step.error else given)
    if kind == "fail" and step and step.error and step.error["code"] == "process_failed":
        return as_text(step.error["message"])
    if step and isinstance(step.input, dict) and isinstance(given, dict):
        given = given | step.input
    if kind == "wait" and isinstance(given, dict):
        return _("Until {time}", time=given["until"])
    if kind not in _KEY_FIELDS:
        return as_text(given)
    return " · ".join(as_text(given[key]) for key in _KEY_FIELDS[kind] if given.get(key))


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
