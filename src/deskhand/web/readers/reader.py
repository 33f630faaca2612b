"""What all readers share."""

from dataclasses import dataclass
from typing import Protocol

from deskhand.web.address import Address
from deskhand.web.guard import Hop


@dataclass(frozen=True)
class Reading:
    title: str
    text: str
    route: tuple[Hop, ...]


class Reader(Protocol):
    async def read(self, address: Address, *, obey_robots: bool) -> Reading: ...
