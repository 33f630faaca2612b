"""Defines what all readers share."""

from dataclasses import dataclass
from typing import Protocol

from deskhand.web.address import Address
from deskhand.web.guard import Hop
from deskhand.web.readers.robots import Robots
from deskhand.web.slots import FetchPermit


@dataclass(frozen=True)
class FetchedPage:
    address: Address
    """This is where the redirects ended."""
    title: str
    text: str
    route: tuple[Hop, ...]
    has_pages: bool = False
    """The text marks where each page of a PDF starts."""


class Reader(Protocol):
    async def read(
        self, address: Address, permit: FetchPermit, robots: Robots | None, links: list[str] | None
    ) -> FetchedPage:
        """`robots` must admit the address, and wherever it redirects.

        `links` receives every link of the page, with those of its menus, even if the page is then
        refused for having no text.
        """
        ...
