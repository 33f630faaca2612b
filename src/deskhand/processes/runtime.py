"""One version of a project's files, with all that a turn or a node needs in order to use it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.models import Models
from deskhand.records import Records
from deskhand.tools.factory import ToolFactory


class Send(Protocol):
    async def __call__(
        self, *, id: str, channel: str, to: str, text: str, to_customer: bool
    ) -> int: ...


@dataclass(frozen=True)
class Runtime:
    definition: Definition
    environment: Environment
    records: Records
    models: Models
    tools: ToolFactory
    send: Send
    snapshot: Callable[[], Awaitable[str]]
    """A draft is stored only when a run needs it."""


RuntimeOf = Callable[[str], Awaitable[Runtime]]
"""By its snapshot."""
