"""Manages a project's browser contexts: their owners, their number, and what a model is shown."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from deskhand import limits
from deskhand.config.browser import BrowserSettings
from deskhand.config.environment import Environment
from deskhand.documents.workers import run_on_text
from deskhand.errors import BrowserUnavailable, DeskhandError, InvalidArguments, RobotsDenied
from deskhand.text import sample_coverage
from deskhand.web.address import Address, parse_address
from deskhand.web.browser.chromium import Chromium
from deskhand.web.browser.secrets import BrowserSecrets
from deskhand.web.browser.steps import BrowserStep
from deskhand.web.seen import SeenUrls, link_marks
from deskhand.web.web import Web

if TYPE_CHECKING:
    from deskhand.web.browser.session import BrowserSession, PageView

_LINE_CHARS = 500
_SAMPLE_NOTICE = "This is a sample of a long page. To see other parts, use read with a query."


class _Owner(NamedTuple):
    session: str
    customer: str | None


class Browsers:
    def __init__(self, settings: BrowserSettings, environment: Environment, web: Web) -> None:
        self.settings = settings
        self._web = web
        self._secrets = BrowserSecrets(settings.secrets, environment)
        self._chromium = Chromium(settings, environment)
        self._sessions: dict[_Owner, BrowserSession] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._sweeper: asyncio.Task[None] | None = None

    async def take(
        self, step: BrowserStep, session: str, customer: str | None, seen: SeenUrls | None
    ) -> str:
        """Take one step, and give the snapshot. `seen` is None for a call with no conversation."""
        owner = _Owner(session, customer)
        if step.action == "close":
            await self._end([owner])
            return "The browser is closed, and its sign-ins are forgotten."
        try:
            if step.action == "open":
                address = self._web.admit(step.url, seen)
                await self._obey_robots(address)
                signed = f"://{address.userinfo}@" if address.userinfo else "://"
                step = replace(step, url=str(address).replace("://", signed, 1))
            return await self._take(step, owner, seen)
        except DeskhandError as error:
            raise type(error)(self._secrets.mask(error.message)) from None

    async def erase_customer(self, customer: str) -> None:
        await self._end([owner for owner in self._sessions if owner.customer == customer])

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
            self._sweeper = None
        await self._end(list(self._sessions))
        await self._chromium.stop()

    async def _take(self, step: BrowserStep, owner: _Owner, seen: SeenUrls | None) -> str:
        session = self._session(owner, may_start=step.action == "open")
        async with session.lock:
            if step.text and link_marks(step.text):
                session.typed.append(" ".join(step.text.split()))
            try:
                view = await session.take(step)
            except BrowserUnavailable:
                if self._sessions.get(owner) is session:
                    self._drop(owner)
                raise
            finally:
                session.used_at = asyncio.get_running_loop().time()
        if view.url.startswith("http") and self._web.settings.robots:
            await self._obey_robots(parse_address(view.url))
        shown = await self._show(view, step.query[: limits.QUERY_CHARS])
        if seen is not None:
            given = shown
            for typed in session.typed:
                given = given.replace(typed, " ")
            seen.note_links(await run_on_text(link_marks, given))
        return shown

    def _session(self, owner: _Owner, *, may_start: bool) -> "BrowserSession":
        if owner in self._sessions and self._sessions[owner].is_lost:
            self._drop(owner)
            if not may_start:
                raise BrowserUnavailable("The browser crashed. Open the page again.")
        if owner in self._sessions:
            return self._sessions[owner]
        if not may_start:
            raise InvalidArguments(
                "No page is open: the browser closes when it is not used. "
                "Use the action open, with a url."
            )
        self._chromium.check_installed()
        from deskhand.web.browser.session import BrowserSession

        if len(self._sessions) >= self.settings.max_contexts:
            if not (resting := self._resting()):
                raise BrowserUnavailable("The browser is busy for others. Try again in a minute.")
            self._drop(min(resting, key=resting.__getitem__))
        self._sessions[owner] = BrowserSession(self._chromium, self._web.guard, self._secrets)
        self._sweeper = self._sweeper or asyncio.create_task(self._sweep())
        return self._sessions[owner]

    def _resting(self) -> dict[_Owner, float]:
        """Return the owners that are not in the middle of a step, and since when."""
        sessions = self._sessions.items()
        return {owner: session.used_at for owner, session in sessions if not session.lock.locked()}

    async def _sweep(self) -> None:
        """Close idle contexts, and Chromium after the last of them."""
        loop, idle = asyncio.get_running_loop(), self.settings.idle
        while self._sessions:
            since = min(self._resting().values(), default=loop.time())
            await asyncio.sleep(since + idle - loop.time())
            await self._end(
                [who for who, at in self._resting().items() if at + idle <= loop.time()]
            )
        self._sweeper = None
        self._in_background(self._stop_if_unused())

    async def _stop_if_unused(self) -> None:
        if not self._sessions:
            await self._chromium.stop()

    async def _end(self, owners: list[_Owner]) -> None:
        for owner in owners:
            self._drop(owner)
        if self._closing:
            await asyncio.wait(self._closing)

    def _drop(self, owner: _Owner) -> None:
        if session := self._sessions.pop(owner, None):
            self._in_background(session.close())

    def _in_background(self, closing: Coroutine[None, None, None]) -> None:
        """Close in a task, so that it is finished even if the call that began it is cancelled."""
        task = asyncio.create_task(closing)
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def _obey_robots(self, address: Address) -> None:
        try:
            if self._web.settings.robots:
                await self._web.robots.check(address)
        except RobotsDenied:
            # The address is left out, since a form may have put a secret in it.
            raise RobotsDenied(
                f"The robots.txt of {address.host} forbids this page, or cannot be read. "
                "Use back, or another source."
            ) from None

    async def _show(self, view: "PageView", query: str) -> str:
        mask, most = self._secrets.mask, self._web.max_chars
        lines = [f"[browser:{mask(view.url):.{_LINE_CHARS}}] {view.title}".rstrip(), *view.notes]
        heading = "\n".join(mask(line)[: 2 * _LINE_CHARS] for line in lines)[: most // 2]
        text = await asyncio.to_thread(mask, view.text) or "The page shows nothing. Try read."
        if len(heading) + len(text) + 2 > most:
            heading += f"\n{_SAMPLE_NOTICE}"
            text = await run_on_text(sample_coverage, text, query, most - len(heading) - 2)
        return f"{heading}\n\n{text}"[:most]
