"""Warnings about the agents' access lists."""

from collections.abc import Iterator

from deskhand.config.definition import Definition
from deskhand.errors import Problem
from deskhand.project.validation import texts_at


def warnings(definition: Definition) -> Iterator[Problem]:
    data = definition.settings.data
    vouched_for = {data.rules(name).keys_from: name for name in data.collections}
    lists = {
        name: agent.data
        for name, agent in definition.agents.items()
        if agent.data and agent.data.enabled
    }
    guarded_by = {
        collection: name
        for name, access in lists.items()
        for collection in access.own_only
        if collection in access.readable
    }
    for agent in definition.agents:
        document = definition.documents[f"agents/{agent}"]
        if definition.agents[agent].data is None and "data" in document.data:
            yield document.problem(["data"], "'data' is empty, so this agent gets no data tools.")
        if (access := lists.get(agent)) is None:
            continue
        for place, name in texts_at(document, "data", "own_only"):
            if name not in access.readable:
                yield document.problem(place, f"{name!r} is in 'own_only', but in neither list.")
        for key in ("read", "write"):
            for place, name in texts_at(document, "data", key):
                is_open = name not in access.own_only
                if name in vouched_for and (is_open or key == "write"):
                    harm = "add to them" if key == "write" else "list them all"
                    yield document.problem(
                        place,
                        f"{name!r} holds the keys that {vouched_for[name]!r} accepts through "
                        f"'keys_from', and anyone who chats can have this agent {harm}. "
                        f"Take it out of '{key}': the store checks a key without the agent's help.",
                    )
                if is_open and name in guarded_by:
                    yield document.problem(
                        place,
                        f"{name!r} is 'own_only' for agent {guarded_by[name]}, but whoever chats "
                        "with this agent reaches every customer's records in it. "
                        "Add it to 'own_only' here too.",
                    )
