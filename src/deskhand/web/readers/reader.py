"""What all readers share."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import Protocol

import httpx2

from deskhand.web.address import Address
from deskhand.web.guard import Hop

ROBOT_NAME = "Deskhand"


@dataclass(frozen=True)
class Reading:
    title: str
    text: str
    route: tuple[Hop, ...]


class Reader(Protocol):
    async def read(self, address: Address, *, obey_robots: bool) -> Reading: ...


async def read_past(response: httpx2.Response, most_bytes: int) -> bytes:
    """The unpacked body, or a little over `most_bytes` of it. The client unpacks 1 MB at a time."""
    body = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > most_bytes:
                break
    return bytes(body)
