"""What anyone who chats on a channel can read, write, start and have sent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

from deskhand.config.channels import ChannelSection
from deskhand.config.definition import Definition
from deskhand.config.nodes import DataNode, Node, is_template, walk
from deskhand.config.process import ProcessSettings
from deskhand.project.checks.references import names_in, names_of, node_ids

Action = Literal["read", "write", "start", "send"]

_HEADINGS = {"read": "read", "write": "write", "start": "start", "send": "have sent"}
_LABELS = {
    "collection": "{}",
    "any_collection": "any collection",
    "files": "everything in files/",
    "knowledge": "knowledge {}",
    "web": "web pages",
    "browser": "forms on web pages",
    "memory": "the agent's memory",
    "process": "process {}",
    "agent": "agent {}",
    "function": "function {}",
    "mcp": "the tools of MCP server {}",
    "handoff": "a handoff to a person",
    "message": "messages on {}",
    "request": "requests to {}",
    "any_request": "requests to any public address",
    "search": "search queries",
}
_TOOLS: dict[str, list[tuple[Action, str]]] = {
    "browse_url": [("read", "web")],
    "recall_web": [("read", "web")],
    "web_search": [("read", "web"), ("send", "search")],
    "browser_use": [("read", "web"), ("send", "browser")],
    "read_file": [("read", "files")],
}
_EVENTS = {
    "claim": {"created"},
    "take": {"created"},
    "delete": {"deleted"},
}
_SAVE_EVENTS = {"created", "updated"}


@dataclass(frozen=True)
class Ability:
    action: Action
    kind: str
    name: str = ""
    own_only: bool = False
    through: tuple[str, ...] = ()
    """These processes do it, on their own terms. With none, the model does it as it likes."""
    is_new: bool = False

    def covers(self, other: "Ability") -> bool:
        """Say whether whoever has this ability gains nothing by the other."""
        return (
            (self.action, self.kind, self.name) == (other.action, other.kind, other.name)
            and (other.own_only or not self.own_only)
            and (not self.through or (bool(other.through) and {*other.through} <= {*self.through}))
        )

    def __str__(self) -> str:
        terms = ["their own"] if self.own_only else []
        terms += [f"through {', '.join(self.through)}"] if self.through else []
        label = _LABELS[self.kind].format(self.name)
        return f"{label} ({', '.join(terms)})" if terms else label


@dataclass(frozen=True)
class Exposure:
    """One agent that strangers can reach, and all that they can have it do."""

    agent: str
    channels: list[str]
    abilities: list[Ability]
    new_channels: list[str]

    def lines(self, *, only_new: bool = False) -> Iterator[str]:
        """Describe it for a terminal. With `only_new`, there may be nothing to say."""
        only_new = only_new and not self.new_channels
        shown = [each for each in self.abilities if each.is_new or not only_new]
        who = f"Anyone who chats with {self.agent} on {', '.join(self.channels)}"
        if shown:
            yield f"{who} can{' now also' if only_new else ''}:"
        elif not only_new:
            yield f"{who} can only talk."
        for action, heading in _HEADINGS.items():
            if listed := [str(each) for each in shown if each.action == action]:
                yield f"  {heading}: {'; '.join(listed)}"


def exposures(definition: Definition, live: Definition | None = None) -> list[Exposure]:
    """Describe each agent on a channel, and mark what the live publication does not allow."""
    before = {each.agent: each for each in exposures(live)} if live else {}
    found = []
    for agent, channels in _channels_by_agent(definition).items():
        abilities = _merged(list(_Reach(definition).of_agent(agent, None)))
        old = before.get(agent, Exposure(agent, [], [], []))
        marked = [
            replace(each, is_new=not any(had.covers(each) for had in old.abilities))
            for each in abilities
        ]
        found.append(Exposure(agent, channels, marked, sorted({*channels} - {*old.channels})))
    return found


def _channels_by_agent(definition: Definition) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, section in definition.settings.channels:
        if isinstance(section, ChannelSection) and section.enabled:
            found.setdefault(section.agent, []).append(name)
    return dict(sorted(found.items()))


def _merged(abilities: list[Ability]) -> list[Ability]:
    """Name each thing once with all its processes, and drop what a direct ability includes."""
    direct = [each for each in abilities if not each.through]
    routes: dict[Ability, set[str]] = {}
    for each in abilities:
        if each.through and not any(other.covers(each) for other in direct):
            routes.setdefault(replace(each, through=()), set()).update(each.through)
    indirect = [replace(each, through=tuple(sorted(names))) for each, names in routes.items()]
    return [*dict.fromkeys(direct), *indirect]


class _Reach:
    """Follows tools, nodes and triggers. Each agent and process is entered once, so circles end."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._agents: set[tuple[str, str | None]] = set()
        self._processes: set[str] = set()

    def of_agent(self, name: str, process: str | None) -> Iterator[Ability]:
        if (name, process) in self._agents:
            return
        self._agents.add((name, process))
        agent, through = self._definition.agents[name], (process,) if process else ()
        if (data := agent.data) and data.enabled:
            for each in data.readable:
                yield Ability("read", "collection", each, each in data.own_only, through)
            for each in data.write:
                yield Ability("write", "collection", each, each in data.own_only, through)
                yield from self._of_record_triggers(each, _SAVE_EVENTS)
        for tool in agent.tools:
            yield from (Ability(action, kind, through=through) for action, kind in _TOOLS[tool])
        yield from (Ability("read", "knowledge", each, through=through) for each in agent.knowledge)
        yield from (Ability("start", "function", each, through=through) for each in agent.functions)
        yield from (Ability("start", "mcp", each, through=through) for each in agent.mcp)
        if agent.memory:
            yield Ability("read", "memory", own_only=True, through=through)
            yield Ability("write", "memory", own_only=True, through=through)
        if agent.handoff:
            yield from self._of_handoff(through)
        for each in agent.processes:
            yield from self._of_process(each, through)

    def _of_process(self, name: str, through: tuple[str, ...]) -> Iterator[Ability]:
        yield Ability("start", "process", name, through=through)
        if name in self._processes:
            return
        self._processes.add(name)
        process = self._definition.processes[name]
        passed_on = _passed_on(process)
        # A loop gives the results of the nodes inside it, under its own id.
        shown = [place for place, node in walk(process.nodes) if node.id in passed_on]
        for place, node in walk(process.nodes):
            is_shown = any(place[: len(outer)] == outer for outer in shown)
            yield from self._of_node(node, name, is_shown)

    def _of_node(self, node: Node, process: str, is_passed_on: bool) -> Iterator[Ability]:
        through = (process,)
        if node.data:
            yield from self._of_data(node.data, through, is_passed_on)
        elif node.agent:
            yield Ability("start", "agent", node.agent.name, through=through)
            yield from self.of_agent(node.agent.name, process)
        elif node.process:
            yield from self._of_process(node.process.name, through)
        elif node.web:
            for action, kind in _TOOLS[node.web.tool]:
                yield Ability(action, kind, through=through)
        elif node.knowledge:
            yield Ability("read", "knowledge", node.knowledge.name, through=through)
        elif node.http:
            host = _host(node.http.url)
            yield Ability("send", "request" if host else "any_request", host, through=through)
        elif node.send:
            yield Ability("send", "message", node.send.channel, through=through)
        elif node.hand_off:
            yield from self._of_handoff(through)

    def _of_data(
        self, data: DataNode, through: tuple[str, ...], is_passed_on: bool
    ) -> Iterator[Ability]:
        def ability(action: Action, collection: str, own_only: bool) -> Ability:
            if is_template(collection):
                return Ability(action, "any_collection", "", own_only, through)
            return Ability(action, "collection", collection, own_only, through)

        if is_passed_on and data.op not in ("set", "delete", "claim"):
            yield ability("read", data.collection, data.own_only and data.op != "take")
        if data.writes:
            yield ability("write", data.target, data.own_only)
            yield from self._of_record_triggers(data.target, _EVENTS.get(data.op, _SAVE_EVENTS))

    def _of_record_triggers(self, collection: str, events: set[str]) -> Iterator[Ability]:
        for name, process in self._definition.processes.items():
            trigger = process.trigger.record
            watched = trigger and (trigger.collection == collection or is_template(collection))
            if trigger and watched and events.intersection(trigger.on):
                yield from self._of_process(name, ())

    def _of_handoff(self, through: tuple[str, ...]) -> Iterator[Ability]:
        yield Ability("start", "handoff", through=through)
        for name, process in self._definition.processes.items():
            if process.trigger.conversation:
                yield from self._of_process(name, ())


def _passed_on(process: ProcessSettings) -> set[str]:
    """Return the ids of the nodes whose results do more than decide an `if` or address a `send`."""
    names = names_in(process.output)
    for _, node in walk(process.nodes):
        if node.send:
            names |= names_in([node.send.text, node.send.buttons])
        elif node.kind != "if":
            names |= names_of(node)
    if "nodes" in names:
        return {node.id for _, node in walk(process.nodes) if node.id}
    return node_ids(names)


def _host(url: str) -> str:
    """Return the host as it is written, or nothing if a template yields it."""
    start = url.partition("{{")[0].partition("{%")[0]
    if start.startswith("${"):
        return start.partition("}")[0] + "}"
    try:
        host = urlsplit(start).netloc
    except ValueError:
        return ""
    # Unless a `/`, `?` or `#` has ended the host, the template may go on with it.
    is_open = start != url and start.partition("//")[2] == host
    return "" if is_open else host.rpartition("@")[2]
