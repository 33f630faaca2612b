"""What a turn is given and what it gives back, with no need to import Pydantic AI."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from deskhand.agents.attachments import AttachmentReader
from deskhand.agents.messages import storable
from deskhand.agents.replies import OnEvent, Reply
from deskhand.config.agent import AgentSettings
from deskhand.config.settings import ProjectSettings
from deskhand.models.briefing import Outcome


class Said(NamedTuple):
    author: str
    text: str
    images: tuple[bytes, ...] = ()
    """Each is a JPEG file."""


class Note(NamedTuple):
    """The model was told this before the customer's text."""

    text: str
    facts: Sequence[int]
    """These are the ids of the remembered facts that came with it."""


@dataclass(frozen=True)
class Exchange:
    """An earlier turn, or a message that belongs to no turn."""

    said: Sequence[Said]
    """These are the messages before the reply, oldest first."""
    reply: str | None = None
    trace: str | None = None
    """It holds the turn's tool calls. Those of another agent are left out."""
    note: Note | None = None
    withheld: bool = False
    """A person took over, so the customer never got the reply."""


@dataclass(frozen=True)
class History:
    exchanges: Sequence[Exchange] = ()
    seen_urls: str = ""
    customer: str | None = None
    """The conversation belongs to this customer."""
    customer_name: str | None = None
    locale: str | None = None
    asked: Said = field(default=Said("customer", ""))
    """The turn is to answer this, which the exchanges do not hold."""


class TurnJournal(Protocol):
    """Keeps the steps of a turn that may be taken again. Each has a name and a JSON value."""

    key: str
    """It is the same at every try, and the operation ids of the calls are made from it."""
    mentioned: set[str]
    """The steps may hold these customers' values."""

    async def load(self) -> None:
        """Read the steps of earlier tries."""

    def get(self, name: str) -> Any:
        """Return a step's value, or None if it has not finished."""

    async def add(self, name: str, value: Any, *, forget_on_failure: bool = False) -> Any:
        """Store a step, and return the value that stands.

        One that cannot be stored is held for the next try, unless `forget_on_failure` is set.
        """


@dataclass(frozen=True)
class TurnRequest:
    conversation: str
    history: History
    began: float
    """A customer who is erased after this time can no longer be written for."""
    is_taken_over: Callable[[], Awaitable[bool]]
    journal: TurnJournal | None = None
    """A turn that nobody will take again has none."""
    given_history: Sequence[tuple[str, str]] | None = None
    """These roles and texts stand in for the stored exchanges."""
    token_limit: int | None = None
    on_event: OnEvent | None = None
    outcomes: Sequence[Outcome] = ()
    customer_now: Callable[[], Awaitable[str | None]] | None = None
    """Returns the conversation's customer, whom a process may change during the turn."""


@dataclass(frozen=True)
class TurnResult:
    reply: Reply
    trace: str = ""
    note: Note | None = None
    seen_urls: str | None = None
    """It is None if the turn did not get as far as reading them."""
    charged_tokens: int = 0
    """These include an estimate for each request whose use the provider did not report."""
    mentioned: set[str] = field(default_factory=set)
    """The turn read these customers' records."""
    cancelled: asyncio.CancelledError | None = None
    """The caller must raise this once it has stored what the turn did."""


@dataclass(frozen=True)
class Responder:
    """One agent, as one version of the project defines it."""

    name: str
    project: ProjectSettings
    reader: AttachmentReader
    publication: int | None
    take_turn: Callable[[TurnRequest], Awaitable[TurnResult]]


def fallback_reply(agent: AgentSettings, project: ProjectSettings, locale: str | None) -> str:
    if "fallback_reply" in agent.model_fields_set:
        return storable(agent.fallback_reply)
    return project.notices.get("fallback_reply", locale)
