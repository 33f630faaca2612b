"""One version of a project's files, with all that a turn or a node needs in order to use it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.models import Models
from deskhand.records import Records
from deskhand.tools.kit import ToolKit


class Send(Protocol):
    async def __call__(
        self, *, id: str, channel: str, to: str, text: str, to_customer: bool
    ) -> int: ...


@dataclass(frozen=True)
class Host:
    definition: Definition
    environment: Environment
    records: Records
    models: Models
    kit: ToolKit
    send: Send
    snapshot: Callable[[], Awaitable[str]]
    """A draft is stored only when a run needs it."""


HostOf = Callable[[str], Awaitable[Host]]
"""By its snapshot."""
