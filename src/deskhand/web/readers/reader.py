"""Defines what all readers share."""

from dataclasses import dataclass
from typing import Protocol

from deskhand.web.address import Address
from deskhand.web.guard import Hop
from deskhand.web.slots import FetchPermit


@dataclass(frozen=True)
class FetchedPage:
    title: str
    text: str
    route: tuple[Hop, ...]


class Reader(Protocol):
    async def read(
        self, address: Address, permit: FetchPermit, *, obey_robots: bool
    ) -> FetchedPage: ...
