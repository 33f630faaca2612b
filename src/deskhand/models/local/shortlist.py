"""Picks the actions that suit a point in a turn. A small model chooses better among fewer.

Words are compared with the author's own, so a message in another language narrows nothing by them.
"""

import re
from collections.abc import Sequence

from deskhand.models.local.actions import Action
from deskhand.models.local.mentions import (
    CONTACT_KINDS,
    came_up,
    contacts,
    identifiers,
    telling_words,
)
from deskhand.models.local.transcript import Turn

_ONLY_ASKS = re.compile(r"[^.!]*[?？]\s*")


def shortlist(actions: Sequence[Action], turns: list[Turn]) -> list[Action]:
    turn = turns[-1]
    fitting = _fitting_the_identifiers(list(actions), turns)
    if _ONLY_ASKS.fullmatch(turn.message):
        fitting = [action for action in fitting if action.tool != "memory_save"]
    return _following(fitting, turn) if turn.calls else _opening(fitting, turn)


def _fitting_the_identifiers(actions: list[Action], turns: list[Turn]) -> list[Action]:
    """Contact details go where the instructions speak of them, and nothing else goes there."""
    turn = turns[-1]
    kinds = {kind.split()[0] for kind in identifiers(turn.message).values()}
    if "code" in kinds and not kinds & CONTACT_KINDS:
        # Where the author has not said how to write, a code is claimed: a save would pass twice.
        actions = [a for a in actions if not (a.guessed and a.tool == "datastore_set")]
    if kinds and not any(contacts(earlier.message) for earlier in turns):
        return [a for a in actions if not (a.writes and a.speaks_of(CONTACT_KINDS))]
    if not kinds or not kinds <= CONTACT_KINDS:
        return actions
    takers = [a for a in actions if (a.keyed or a.is_custom) and a.speaks_of(kinds)]
    takers = takers or [a for a in actions if a.listed and a.tool == "datastore_set"]
    takers = [a for a in takers if not (a.guessed and a.tool == "datastore_claim")]
    if not takers:
        return actions
    said = telling_words(turn.message)
    return [
        action
        for action in actions
        if action in takers
        or (turn.calls and not action.keyed)
        or (not action.writes and _is_named(action, said))
    ]


def _opening(actions: list[Action], turn: Turn) -> list[Action]:
    """A message with a number or a code goes to the actions whose own words it uses."""
    said = telling_words(turn.message)
    actions = [action for action in actions if action.listed]
    if any(map(str.isdigit, turn.message)):
        named = [action for action in actions if action.is_custom and _is_named(action, said)]
        if named:
            return named
    if not identifiers(turn.message):
        return actions
    echoed = [action for action in actions if action.listed and said & action.words]
    keyed = [action for action in echoed if action.keyed]
    if not keyed:
        takers = [a for a in actions if a.keyed or a.is_custom or a.name == "browse_url"]
        return [a for a in actions if a in echoed or a in takers] if takers else actions
    # A tool that may act must have a better claim than a word that it shares with a look-up.
    shared = {word for action in keyed for word in action.words}
    return [action for action in echoed if action.keyed or said & action.words - shared]


def _following(actions: list[Action], turn: Turn) -> list[Action]:
    """Go on only for an unused identifier or the author's next step, lest work be undone."""
    taken = [action for action in actions if any(map(action.made, turn.calls))]
    used = " ".join(str(call.arguments) for call in turn.calls if not call.reads)
    has_more = not all(came_up(name, used) for name in identifiers(turn.message))
    rules = " ".join(action.description for action in taken)
    return [
        action
        for action in actions
        if (action.listed and action.keyed and has_more)
        or (action not in taken and _is_next_in(rules, action))
    ]


def _is_next_in(rules: str, action: Action) -> bool:
    """Return whether the sentences that asked for the calls so far ask for this too."""
    if action.is_custom:
        return action.name in rules
    return action.keyed and not action.guessed and action.description in rules


def _is_named(action: Action, said: set[str]) -> bool:
    """Return whether all the words of its collection's name, or else its own, were said."""
    name = telling_words(action.fixed.get("collection", action.name))
    return bool(name) and name <= said
