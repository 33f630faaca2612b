"""The actions that suit a point in a turn. The fewer there are, the better a small model picks.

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
    if _ONLY_ASKS.fullmatch(turn.message) and "remember that" not in turn.message.casefold():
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
    actions = [action for action in actions if action.listed or _is_named(action, said)]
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
    """Left to go on, a small model undoes its work. So each further call needs a reason."""
    last = turn.calls[-1]
    taken = [action for action in actions if any(map(action.made, turn.calls))]
    if last.failed and not any(action.writes for action in taken):
        return [action for action in actions if action in taken or action.reads_records]
    used = " ".join(str(call.arguments) for call in turn.calls if "url" not in call.arguments)
    has_more = not all(came_up(name, used) for name in identifiers(turn.message))
    unmet = telling_words(turn.message).difference(*(action.words for action in taken))
    rules = " ".join(action.description for action in taken)

    def has_reason(action: Action) -> bool:
        if action in taken:
            return has_more and action.keyed
        if not action.listed or "url" in action.fixed:
            return action.listed and bool(unmet & action.words) and "url" not in last.arguments
        return (
            bool(unmet & action.words)
            or (has_more and action.keyed)
            or _is_next_in(rules, action)
            # A record may name another, and one of a server's tools may lead to the next.
            or (action.keyed and action.reads_records and last.name == "datastore_list_keys")
            or (action.keyed and action.reads_records and _names_another(turn, action))
            or (action.is_custom and any(a.is_custom for a in taken) and _names_another(turn))
        )

    return [action for action in actions if has_reason(action)]


def _is_next_in(rules: str, action: Action) -> bool:
    """Whether the sentences that asked for the calls so far ask for this too."""
    if action.is_custom:
        return action.name in rules
    return action.keyed and not action.guessed and action.description in rules


def _names_another(turn: Turn, action: Action | None = None) -> bool:
    result = turn.calls[-1].result
    if action:
        return _is_named(action, telling_words(result))
    return '"run"' not in result and not identifiers(result).keys() <= set(
        identifiers(turn.message)
    )


def _is_named(action: Action, said: set[str]) -> bool:
    """Whether all the words of its collection's name, or else its own, were said."""
    name = telling_words(action.fixed.get("collection", action.name))
    return bool(name) and name <= said
