"""Checks robots.txt, by RFC 9309."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from protego import Protego

from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.client import ROBOT_NAME, GuardedClient, read_body
from deskhand.web.guard import Guard

_FILE_BYTES = 500 * 1024
_KEPT_SECONDS = 3600
_KEPT_SITES = 200


class Robots:
    def __init__(self, guard: Guard, clock: Callable[[], float]) -> None:
        self._guard = guard
        self._clock = clock
        self._sites: dict[str, tuple[float, Protego]] = {}

    async def check(self, address: Address) -> None:
        self._guard.check(address)
        expires_at, rules = self._sites.get(address.origin, (0, None))
        if rules is None or expires_at <= self._clock():
            rules = await self.reread(address)
        if not await asyncio.to_thread(rules.can_fetch, str(address), ROBOT_NAME):
            raise failures.robots_denied(address)

    async def reread(self, address: Address) -> Protego:
        """Fetch the rules of the address's site, and keep them for the checks that follow."""
        rules = await asyncio.to_thread(Protego.parse, await self._fetch(address))
        self._sites[address.origin] = (self._clock() + _KEPT_SECONDS, rules)
        if len(self._sites) > _KEPT_SITES:
            del self._sites[next(iter(self._sites))]
        return rules

    async def _fetch(self, page: Address) -> str:
        client, address = GuardedClient(self._guard), replace(page, target="/robots.txt", view="")
        while True:
            async with client.get(address) as response:
                if onward := client.redirect(address, response):
                    address = onward
                elif response.is_success:
                    body = await read_body(response, _FILE_BYTES)
                    return body[:_FILE_BYTES].decode("utf-8-sig", "replace")
                elif response.status_code >= 500 or response.status_code == 429:
                    raise failures.RobotsUnavailable(
                        f"The robots.txt of {page.host} answered HTTP {response.status_code}, "
                        "so nothing there may be read for now. Try again later."
                    )
                else:
                    return ""
