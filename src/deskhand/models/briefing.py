"""What a turn knows, as data for the embedded model and as a note for every other."""

import re
from dataclasses import dataclass
from typing import NamedTuple

BRIEFING_SETTING = "deskhand_briefing"
"""A request's model settings hold the `Briefing` under this key, which providers ignore."""

_OPEN, _CLOSE = "<context>", "</context>"
_NOTE = re.compile(rf"\A{_OPEN}\n.*?\n{_CLOSE}\n\n", re.DOTALL)


class Outcome(NamedTuple):
    """It says what became of a run that had asked the customer to confirm."""

    process: str
    result: str
    """It is JSON, as the process's tool would have given it."""
    in_words: str


@dataclass(frozen=True)
class Briefing:
    instructions: str = ""
    """These are the author's own, without what Deskhand adds about the tools."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    own_only: tuple[str, ...] = ()
    facts: tuple[tuple[int, str], ...] = ()
    """The agent remembers these of the customer. Each has its id."""
    now: str = ""
    """It is the local date and time, in words."""
    customer_name: str | None = None
    outcomes: tuple[Outcome, ...] = ()


def with_note(note: str, text: str) -> str:
    """Put a note before a customer's text. There it leaves the cached prefix of a prompt whole."""
    return f"{_OPEN}\n{note}\n{_CLOSE}\n\n{text}" if note else text


def without_note(content: str) -> str:
    return _NOTE.sub("", content)
