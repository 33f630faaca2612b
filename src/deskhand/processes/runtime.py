"""One version of a project's files, with all that a turn or a node needs in order to use it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from deskhand.agents.attachments import AttachmentReader
from deskhand.agents.exchanges import History, Said
from deskhand.agents.tracing import Tracing
from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.models import Models
from deskhand.processes.run import Run
from deskhand.processes.timer import Timer
from deskhand.records import Records
from deskhand.tools.factory import Caller, ToolFactory

if TYPE_CHECKING:
    from deskhand.agents.turn import Turn
    from deskhand.models.metering import Meter
    from deskhand.web.request import HttpResponse


@dataclass(frozen=True)
class Notification:
    """A message that a run sends."""

    id: str
    """It is the same at every attempt, so that the message is stored once."""
    channel: str
    to: str
    text: str
    buttons: tuple[str, ...]
    process: str
    run: Run
    customers: set[str]
    """The run has seen these customers' data, so the text may hold some of it."""
    note_addressee: Callable[[str], Awaitable[None]]
    """Notes that the run writes to this customer, so that their erasure finds it."""


@dataclass(frozen=True)
class HandoffRequest:
    conversation: str | None
    """With none, the customer's latest conversation is meant."""
    customer: str | None
    reason: str
    by: str
    """This agent or process asks."""
    key: str | None
    """It is the same at every attempt, so that the conversation is handed off once."""
    began: float
    depth: int
    from_model: bool


@dataclass(frozen=True)
class Identification:
    conversation: str
    customer: str
    seconds: float
    by: str
    """This process has seen the proof."""
    run: Run
    key: str
    """It is the same at every attempt, so that a repeat does not make it last longer."""


@dataclass(frozen=True)
class Runtime:
    definition: Definition
    environment: Environment
    records: Records
    models: Models
    tools: ToolFactory
    clock: Callable[[], float]
    tracing: Tracing
    send: Callable[[Notification], Awaitable[int]]
    """Delivers a message, and returns the number of parts in which it went."""
    charge: Callable[[str, int], Awaitable[None]]
    """Counts tokens against the budget of the conversation with this id."""
    hand_off: Callable[[HandoffRequest], Awaitable[dict[str, Any]]]
    history: Callable[[str, str, AttachmentReader], Awaitable[History]]
    """Loads a conversation, by its id, as the agent of that name sees it."""
    snapshot: Callable[[], Awaitable[str]]
    """Returns the id of this version's snapshot. A draft is stored only when a run needs it."""
    confirm: Callable[[str, str, str], Awaitable[None]]
    """Queues a question, given the ids of its conversation, of its run and of itself."""
    identify: Callable[[Identification], Awaitable[None]]
    timer: Timer = field(default_factory=Timer)
    stand_in_http: Callable[[str, dict[str, Any]], Awaitable["HttpResponse"]] | None = None
    """In a sandbox it answers `http` nodes, given the URL and the request without its secrets."""
    meters: list["Meter"] | None = None
    """In a sandbox each turn adds its meter here."""

    def reader(self, agent: str) -> AttachmentReader:
        transcriber = self.definition.settings.transcriber
        return AttachmentReader(self.definition.agent(agent), transcriber, self.environment)

    def turn(self, caller: Caller, said: Said) -> "Turn":
        from deskhand.agents.turn import Turn

        return Turn(
            caller,
            said,
            self.environment,
            self.models,
            self.tools,
            self.clock,
            self.tracing,
            self.meters,
        )


RuntimeOf = Callable[[str], Awaitable[Runtime]]
"""Returns the runtime for a run's snapshot. Those in recent use are not built again."""
