"""An agent's settings as a form, and a filled form as changes to its file."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from deskhand.config.agent import AgentSettings
from deskhand.config.rewriting import Changes
from deskhand.errors import InvalidArguments
from deskhand.i18n import N_
from deskhand.server.console.request import ConsoleRequest

TOOLS = {
    "browse_url": N_("Read web pages"),
    "recall_web": N_("Look again at pages already read"),
    "web_search": N_("Search the web"),
    "read_file": N_("Read the project's files"),
    "browser_use": N_("Use a browser"),
}
_TEXTS = ("instructions", "model", "fallback_reply")
_CHOICES = ("knowledge", "tools", "functions", "processes", "mcp")
_ACCESS_LISTS = ("read", "write", "own_only")


@dataclass(frozen=True)
class AgentForm:
    instructions: str
    model: str
    fallback_reply: str
    enabled: bool
    read: list[str]
    write: list[str]
    own_only: list[str]
    memory: bool
    knowledge: list[str]
    tools: list[str]
    functions: list[str]
    processes: list[str]
    mcp: list[str]

    @classmethod
    def of(cls, agent: AgentSettings) -> "AgentForm":
        return cls(
            instructions=agent.instructions,
            model=agent.model if isinstance(agent.model, str) else "",
            fallback_reply=agent.fallback_reply,
            enabled=bool(agent.data and agent.data.enabled),
            memory=agent.memory,
            **{name: getattr(agent.data, name, []) for name in _ACCESS_LISTS},
            **{name: getattr(agent, name) for name in _CHOICES},
        )

    @classmethod
    def from_request(cls, request: ConsoleRequest, agent: AgentSettings | None) -> "AgentForm":
        sent: dict[str, Any] = {name: request.sent(name).strip() for name in _TEXTS}
        sent |= {name: bool(request.sent(name)) for name in ("enabled", "memory")}
        for name in (*_CHOICES, *_ACCESS_LISTS):
            names = re.findall(r"[^\s,]+", " ".join(request.all_sent(name)))
            sent[name] = list(dict.fromkeys(names))
        # Whoever names an agent's first collections means it to have them, unless they said no.
        if agent and agent.data is None and not request.sent("switch_chosen"):
            sent["enabled"] |= bool(sent["read"] or sent["write"])
        return cls(**sent)

    @classmethod
    def as_opened(cls, request: ConsoleRequest) -> "AgentForm":
        """Return the settings that the form began with."""
        try:
            return TypeAdapter(cls).validate_json(request.sent("opened"))
        except ValueError:
            raise InvalidArguments("This form is out of date. Open the agent again.") from None

    def to_json(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False)

    def differences_from(self, other: "AgentForm") -> dict[str, Any]:
        pairs = ((name, new, getattr(other, name)) for name, new in vars(self).items())
        return {
            name: new
            for name, new, old in pairs
            if (set(old) != set(new) if isinstance(new, list) else old != new)
        }

    def merged_into(self, current: "AgentForm", opened: "AgentForm") -> "AgentForm":
        """Apply only the edits to `current`. Access that was taken away meanwhile stays away."""
        edits = self.differences_from(opened)
        for name, mine in edits.items():
            if isinstance(mine, list):
                before = getattr(opened, name)
                kept = [
                    each for each in getattr(current, name) if each in mine or each not in before
                ]
                edits[name] = kept + [each for each in mine if each not in (*before, *kept)]
        return replace(current, **edits)

    def changes_from(self, agent: AgentSettings) -> Changes:
        """Return only what differs, so that the rest of the file stays as it was written."""
        changes: dict[tuple[str, ...], Any] = {
            ("data", name) if name in ("enabled", *_ACCESS_LISTS) else (name,): new
            for name, new in self.differences_from(AgentForm.of(agent)).items()
        }
        if changes.get(("model",)) == "":
            changes[("model",)] = None
        if agent.data is None and any(place[0] == "data" for place in changes):
            changes["data", "enabled"] = self.enabled
        return changes
