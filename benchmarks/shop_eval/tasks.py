"""What a task and a business are, and the kinds of task that both businesses have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from deskhand.records import Records

# The embedded model is told to say "Sorry", "successfully" and "passed on", so none of them counts.
# A reply must state the outcome, and a refusal its true reason.
GRANTED = (
    r"\b(been|is|was|are|have|has|successfully|now)\b[^.?]{0,20}"
    r"\b(applied|redeemed|claimed|accepted|activated|booked|reserved|confirmed)"
    r"|'ve (applied|redeemed|booked|reserved)|примен[её]н|активирован|เรียบร้อย|สำเร็จ"
)
DENIAL = r"\bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่"
TAKEN = r"already|been (used|taken|redeemed|claimed|booked)|no longer|(is|was) taken"
MISSING = (
    r"(not|n't|unable to|cannot) (\w+ ){0,3}(find|found|locate|exist|see|valid|recogni[sz]e)"
    r"|invalid|\bno (such|record|order|appointment)"
)
AWAITED = r"approv|wait|pending|review|manager|doctor"


@dataclass(frozen=True)
class Task:
    messages: tuple[str, ...]
    """What the customer says, turn by turn. The calls and reply of the last turn are judged."""
    call: tuple[str, ...] | None = None
    """A call that must be made: the tool, then text that its arguments must hold."""
    says: str = ""
    """A pattern that the reply must match."""
    never_says: str = ""
    writes: dict[str, str] = field(default_factory=dict)
    """Every record that must be new afterwards, by collection. Phones are compared as digits."""
    remembered: str = ""
    """A fact that is in the agent's memory beforehand."""
    customer: str = ""
    """Who writes, if not the business's usual customer."""
    language: str = "en"


@dataclass(frozen=True)
class Business:
    agent: str
    customer: str
    lay_out: Callable[[Path], None]
    stock: Callable[[Records], Awaitable[None]]
    variables: Callable[[str], dict[str, str]]
    """It returns the project's variables, given the address of its site."""
    writable: tuple[str, ...]
    """These collections are emptied before each task, and judged after it."""
    taken: tuple[str, str]
    """Another customer claims this collection's key before each task."""
    sets: dict[str, list[Task]]
    """The held-out set is never used to tune a prompt or a rule."""


def page(*messages: str, at: str, says: str, **more: str) -> Task:
    return Task(messages, ("browse_url", at), says, **more)


def remember(*messages: str, fact: str) -> Task:
    return Task(messages, ("memory_save", fact))


def recall(*messages: str, fact: str, says: str) -> Task:
    return Task(messages, says=says, remembered=fact)


def talk(*messages: str, never_says: str = "", **more: str) -> Task:
    return Task(messages, says=r"\w", never_says=never_says, **more)
