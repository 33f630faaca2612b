"""The steps that are open at a point in a turn, their JSON Schema, and reading the one chosen."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from deskhand.models.local.actions import ANSWER, CHAT, Action
from deskhand.models.local.mentions import (
    CONTACT_KINDS,
    URL,
    came_up,
    contacts,
    identifiers,
    telling_words,
)
from deskhand.models.local.transcript import Call, Turn

CALLS_PER_TURN = 4
_QUERY_CHARS = 300


class NextStep:
    def __init__(
        self, actions: Sequence[Action], turns: list[Turn], instructions: str, outputs: set[str]
    ) -> None:
        """`outputs` are the tools that end a run. If there are any, it cannot end in words."""
        self._turn = turns[-1]
        self._outputs = outputs
        said = (text for turn in turns for text in (turn.message, *(c.result for c in turn.calls)))
        self._conversation = "\n".join(said)
        self._instructions = instructions
        self._has_read = any("url" in call.arguments for turn in turns for call in turn.calls)
        self._has_pages = any("url" in action.fixed for action in actions)
        still_open = [action for action in actions if self._is_open(action)]
        self.actions = self._asked_for(self._fitting(still_open))
        self.lacking: Action | None = None
        """The action that was chosen, if the customer has yet to give its key."""

    def _fitting(self, actions: list[Action]) -> list[Action]:
        """Contact details go where the instructions speak of them, and nothing else goes there."""
        message = self._turn.message.casefold()
        kinds = {kind.split()[0] for kind in identifiers(message).values()}
        if kinds and not contacts(self._conversation):
            return [a for a in actions if not (a.writes and a.speaks_of(CONTACT_KINDS))]
        meant = [action for action in actions if action.keyed and action.speaks_of(kinds)]
        if not meant or not kinds <= CONTACT_KINDS:
            return actions
        return [
            action
            for action in actions
            if action in meant
            or action.tool in self._outputs
            or (self._turn.calls and not action.keyed)
            or (action.keyed and action.fixed["collection"].casefold().rstrip("s") in message)
        ]

    def _asked_for(self, actions: list[Action]) -> list[Action]:
        """A message with an identifier goes first to the actions whose own words it uses."""
        if self._turn.calls or self._outputs or not identifiers(self._turn.message):
            return actions
        said = telling_words(self._turn.message)
        echoed = [a for a in actions if a.listed and said & telling_words(a.description)]
        return echoed if any(action.keyed for action in echoed) else actions

    def _is_open(self, action: Action) -> bool:
        made = self._turn.calls
        if action.tool in self._outputs:
            return True
        if len(made) >= CALLS_PER_TURN:
            return False
        if action.writes and not action.listed:
            return False
        if action.tool == "recall_web":
            return self._has_read
        if action.name == "browse_url" and self._has_pages:
            return bool(URL.search(self._conversation)) or "www." in self._conversation
        # After a refused claim, a small model tries to get its way with another write.
        return not (action.writes and any(_was_refused(call) for call in made))

    def schema(self) -> dict[str, Any]:
        steps = [
            _object(name={"const": action.name}, arguments=self._arguments(action))
            for action in self.actions
        ]
        if self._turn.calls and not self._outputs:
            steps.append(_object(name={"const": ANSWER}))
        elif not self._outputs and not self._must_call():
            steps.append(_object(name={"const": CHAT}))
        return {"anyOf": steps}

    def dead_ends(self) -> list[str]:
        """Text after which the step can only repeat a call, so that waiting for it is a waste."""
        made = self._turn.calls
        if self._outputs or any('"error"' in c.result or "keys" in c.name for c in made):
            return []
        keys = " ".join(str(call.arguments.get("key", "")) for call in made)
        named = identifiers(self._turn.message)
        all_used = bool(named) and all(came_up(name, keys) for name in named)
        taken = {as_step(call, self.actions)["name"] for call in made}
        return [
            f'"{action.name}"'
            for action in self.actions
            if action.name in taken and ("url" in action.fixed or (action.keyed and all_used))
        ]

    def _must_call(self) -> bool:
        """In words alone, the model would make up what it knows of an order or a code."""
        kinds = set(identifiers(self._turn.message).values()) - {"date"}
        return bool(kinds) and any(action.keyed for action in self.actions)

    def _arguments(self, action: Action) -> dict[str, Any]:
        properties = dict(action.parameters["properties"])
        if action.writes:
            # Small models cannot escape JSON inside a string, so they write it bare.
            properties["value_json"] = {"type": "object"}
        return {**action.parameters, "properties": properties}

    def read(self, text: str) -> Call | None:
        """The call to make. None means a reply: chosen, or because the call is of no use."""
        try:
            step = json.loads(text, strict=False)
        except ValueError:
            return None
        action = next((action for action in self.actions if action.name == step["name"]), None)
        if action is None:
            return None
        arguments = {**action.fixed, **step["arguments"]}
        if "url" in action.fixed:
            arguments["query"] = self._turn.message[:_QUERY_CHARS]
        if action.writes:
            value = {name: self._whole(item) for name, item in arguments["value_json"].items()}
            arguments["value_json"] = json.dumps(value, ensure_ascii=False)
        if self._outputs:
            return Call(action.tool, arguments)
        if action.keyed and (not self._mend_key(arguments) or self._invents_a_contact(arguments)):
            self.lacking = action
            return self._listing_instead(action)
        made = [(call.name, call.arguments) for call in self._turn.calls]
        return None if (action.tool, arguments) in made else Call(action.tool, arguments)

    def _listing_instead(self, action: Action) -> Call | None:
        """With no key to read, the keys that there are, if the instructions ask for such a list."""
        listed = (a for a in self.actions if a.listed and a.tool == "datastore_list_keys")
        listing = next((a for a in listed if a.fixed == action.fixed), None)
        if listing is None or action.writes or self._turn.calls:
            return None
        return Call(listing.tool, {**listing.fixed})

    def _whole(self, item: Any) -> Any:
        """A phone number as the customer wrote it, where the model has dropped its start."""
        if isinstance(item, str) and len(item) >= 7:
            for text, kind in identifiers(self._turn.message).items():
                if kind == "phone number" and text.endswith(item):
                    return text
        return item

    def _mend_key(self, arguments: dict[str, Any]) -> bool:
        """An invented key gives way to the message's identifier. False if there is none."""
        key = str(arguments["key"]).lstrip("#")
        found = identifiers(self._turn.message)
        named = [text for text, kind in found.items() if kind != "date"]
        if len(found) == len(named) == 1 and named[0] in key and key not in self._conversation:
            # What surrounds it must be a prefix that the instructions give.
            key = key if key.replace(named[0], "") in self._instructions else named[0]
        quoted = any(f"{quote}{key}{quote}" in self._instructions for quote in "\"'`")
        if not quoted and not came_up(key, self._conversation):
            if len(named) != 1 or self._turn.calls:
                return False
            key = named[0]
        arguments["key"] = key
        return True

    def _invents_a_contact(self, arguments: dict[str, Any]) -> bool:
        known = self._conversation + self._instructions
        written = contacts(arguments.get("value_json", ""))
        return not all(came_up(text if "@" in text else text[-7:], known) for text in written)


def as_step(call: Call, actions: Sequence[Action]) -> dict[str, Any]:
    """An earlier call, as the model would have written it."""
    for action in actions:
        if action.tool == call.name and action.fixed.items() <= call.arguments.items():
            known = action.parameters["properties"]
            arguments = {name: item for name, item in call.arguments.items() if name in known}
            if action.writes:
                with suppress(KeyError, TypeError, ValueError):
                    arguments["value_json"] = json.loads(arguments["value_json"])
            return {"name": action.name, "arguments": arguments}
    return {"name": call.name, "arguments": call.arguments}


def _was_refused(call: Call) -> bool:
    return call.name == "datastore_claim" and '"claimed":true' not in call.result.replace(" ", "")


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
