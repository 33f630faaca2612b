"""Describes the steps that are open at a point in a turn, and reads the one that is chosen."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from deskhand.models.local.actions import ANSWER, CHAT, Action
from deskhand.models.local.mentions import CONTACT_KINDS, URL, came_up, contacts, identifiers
from deskhand.models.local.pages import next_page, page_about
from deskhand.models.local.shortlist import shortlist
from deskhand.models.local.transcript import Call, Turn

CALLS_PER_TURN = 4
_QUERY_CHARS = 300


class NextStep:
    def __init__(
        self, actions: Sequence[Action], turns: list[Turn], instructions: str, outputs: set[str]
    ) -> None:
        """`outputs` are the tools that end a run. If there are any, it cannot end in words."""
        self._turn = turns[-1]
        self._all = actions
        self._turns = turns
        self._outputs = outputs
        said = (text for turn in turns for text in (turn.message, *(c.result for c in turn.calls)))
        self._conversation = "\n".join(said)
        self._instructions = instructions
        self._has_read = any("url" in call.arguments for turn in turns for call in turn.calls)
        self._has_pages = any("url" in action.fixed for action in actions)
        still_open = [action for action in actions if self._is_open(action)]
        self.actions = still_open if outputs else shortlist(still_open, turns)
        self.lacking: Action | None = None
        """This action was chosen, but the customer has yet to give what it needs."""
        page = next_page(still_open, self._turn)
        self.foregone = self._call(page, {}) if page else None
        """This call is made without asking the model."""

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

    def _must_call(self) -> bool:
        """In words alone, the model would make up what it knows of an order or a code."""
        kinds = set(identifiers(self._turn.message).values()) - {"date"}
        return bool(kinds) and any(action.keyed or action.is_custom for action in self.actions)

    def _arguments(self, action: Action) -> dict[str, Any]:
        properties = dict(action.parameters["properties"])
        if action.writes:
            # Small models cannot escape JSON inside a string, so they write it bare.
            properties["value_json"] = {"type": "object"}
        return {**action.parameters, "properties": properties}

    def read(self, text: str) -> Call | None:
        """Return the call to make, or None if a reply was chosen or the call is of no use."""
        try:
            step = json.loads(text, strict=False)
        except ValueError:
            return None
        action = next((action for action in self.actions if action.name == step["name"]), None)
        call = self._call(action, step["arguments"]) if action else None
        if call or self._turn.calls or (action and action.keyed):
            return call
        page = page_about(self.actions, self._turn.message)
        return self._call(page, {}) if page else None

    def _call(self, action: Action, written: dict[str, Any]) -> Call | None:
        arguments = {**action.fixed, **written}
        if action.reads:
            arguments["query"] = self._turn.message[:_QUERY_CHARS]
        if action.writes:
            arguments["value_json"] = json.dumps(arguments["value_json"], ensure_ascii=False)
        if self._outputs:
            return Call(action.tool, arguments)
        if action.keyed and (
            not self._mend_key(action, arguments) or self._invents_a_contact(arguments)
        ):
            self.lacking = action
            return self._listing_instead(action)
        if action.is_custom:
            arguments |= _options_named(action, self._turn.message)
        if action.is_custom and not self._drop_inventions(action, arguments):
            self.lacking = action
            return None
        if any(_repeats(call, action, arguments) for call in self._turn.calls):
            return None
        return Call(action.tool, arguments)

    def _drop_inventions(self, action: Action, arguments: dict[str, Any]) -> bool:
        """Leave out the numbers and codes that nobody gave. Return False if one is needed."""
        known = f"{self._conversation} {self._instructions}"
        results = " ".join(call.result for call in self._turn.calls)
        stated = " ".join([*(turn.message for turn in self._turns), results])
        # A turn that made a call has used its numbers up.
        unused = [turn.message for turn in self._turns[-2:-1] if not turn.calls]
        has_numbers = bool(re.search(r"\d", " ".join([*unused, self._turn.message, results])))
        for name, given in list(arguments.items()):
            needed = name in action.parameters.get("required", [])
            if type(given) in (int, float):
                # A quantity that is needed may have been converted from another unit.
                said = re.search(rf"(?<!\d){given:.15g}(?!\d)", stated)
                invented = not said and not (needed and has_numbers)
            else:
                named = identifiers(given) if isinstance(given, str) else {}
                invented = not all(came_up(t, known) for t in named if named[t] != "date")
            if invented and needed:
                return False
            if invented:
                del arguments[name]
        return True

    def _listing_instead(self, action: Action) -> Call | None:
        """With no key to read, list the keys, if the instructions ask for such a list."""
        listed = (a for a in self._all if a.listed and a.tool == "datastore_list_keys")
        listing = next((a for a in listed if a.fixed == action.fixed), None)
        if listing is None or action.writes or self._turn.calls:
            return None
        return Call(listing.tool, {**listing.fixed})

    def _mend_key(self, action: Action, arguments: dict[str, Any]) -> bool:
        """Replace an invented key with the message's identifier. Return False if it has none."""
        key = str(arguments["key"]).lstrip("#")
        found = identifiers(self._turn.message)
        named = [text for text, kind in found.items() if kind != "date"]
        if len(found) == len(named) == 1 and named[0] in key and key not in self._conversation:
            # What surrounds it must be a prefix that the instructions give.
            key = key if key.replace(named[0], "") in self._instructions else named[0]
        # Instructions quote a fixed key, but they quote the collection's name too.
        is_collection = key == action.fixed["collection"]
        quoted = not is_collection and any(f"{q}{key}{q}" in self._instructions for q in "\"'`")
        # Filed under a word of the message, one customer's details would replace another's.
        loose = action.writes and action.speaks_of(CONTACT_KINDS) and not re.search(r"[\d@]", key)
        if not quoted and loose and len(given := contacts(self._turn.message)) == 1:
            key = given[0]
        if is_collection or not (quoted or came_up(key, self._conversation)):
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
    """Return an earlier call as the model would have written it."""
    for action in actions:
        if action.made(call):
            known = action.parameters["properties"]
            arguments = {name: item for name, item in call.arguments.items() if name in known}
            if action.writes:
                with suppress(KeyError, TypeError, ValueError):
                    arguments["value_json"] = json.loads(arguments["value_json"])
            return {"name": action.name, "arguments": arguments}
    return {"name": call.name, "arguments": call.arguments}


def _options_named(action: Action, message: str) -> dict[str, str]:
    """Return each option that the message alone names. The model would take the first."""
    chosen = {}
    for name, schema in action.parameters["properties"].items():
        options = schema.get("enum", []) if isinstance(schema, dict) else []
        words = [option for option in options if isinstance(option, str) and len(option) > 3]
        named = [word for word in words if re.search(rf"(?i)\b{re.escape(word)}\b", message)]
        if len(named) == 1:
            chosen[name] = named[0]
    return chosen


def _repeats(call: Call, action: Action, arguments: dict[str, Any]) -> bool:
    """A second claim of a key would be refused, and the customer told so in place of the first."""
    if action.writes and "value_json" in call.arguments and not call.failed:
        places = [
            (a.get("collection"), str(a.get("key")).casefold()) for a in (call.arguments, arguments)
        ]
        return places[0] == places[1]
    return (call.name, call.arguments) == (action.tool, arguments)


def _was_refused(call: Call) -> bool:
    won = isinstance(result := call.parsed, dict) and result.get("claimed")
    return call.name == "datastore_claim" and not won


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
