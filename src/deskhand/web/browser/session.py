"""Takes steps in one conversation's browser context."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from playwright.async_api import Browser, Error, HttpCredentials, Page
from playwright.async_api import TimeoutError as NotLoaded

from deskhand import limits
from deskhand.errors import (
    AddressNotAllowed,
    BrowserUnavailable,
    DeskhandError,
    FetchFailed,
    TimedOut,
    UnsupportedContent,
)
from deskhand.web.address import parse_address
from deskhand.web.browser.chromium import Chromium
from deskhand.web.browser.elements import act_on_element
from deskhand.web.browser.proxy import Proxy
from deskhand.web.browser.secrets import BrowserSecrets
from deskhand.web.browser.snapshot import render
from deskhand.web.browser.steps import BrowserStep
from deskhand.web.browser.tabs import Tabs
from deskhand.web.guard import Guard

_NO_WEBRTC = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;"
_REFUSALS_NAMED = 5
_FRAME_SECONDS = 2
_TREE_SECONDS = 20
# Chromium cannot hand over a much deeper tree.
_TREE_DEPTH = 60
_CRASHED = "The browser crashed or was closed. Open the page again."


@dataclass(frozen=True)
class PageView:
    """Holds what a step leaves on the screen. It may hold secrets."""

    url: str
    title: str
    notes: list[str]
    text: str


class BrowserSession:
    def __init__(self, chromium: Chromium, guard: Guard, secrets: BrowserSecrets) -> None:
        self.lock = asyncio.Lock()
        self.used_at = asyncio.get_running_loop().time()
        self.typed: list[str] = []
        """The model typed these addresses. A page that repeats one has not given it."""
        self._secrets = secrets
        self._proxy = Proxy(guard)
        self._browser: Browser | None = None
        self._open = AsyncExitStack()
        # This is a task, so that a cancelled step cannot leave a context that nobody will close.
        self._starting = asyncio.create_task(self._start(chromium))

    @property
    def is_lost(self) -> bool:
        if not self._starting.done():
            return False
        if self._starting.exception() or not (self._browser and self._browser.is_connected()):
            return True
        return self._starting.result().has_crashed

    async def close(self) -> None:
        with suppress(Exception):  # The step that met a failed start has reported it.
            await self._starting
        with suppress(Exception):  # What has crashed cannot be closed.
            await self._open.aclose()

    async def take(self, step: BrowserStep) -> PageView:
        """After `BrowserUnavailable`, the session cannot be used again."""
        try:
            tabs = await asyncio.shield(self._starting)
            async with asyncio.timeout(limits.BROWSER_STEP_SECONDS):
                tabs.begin_step()
                await self._act(tabs, step)
                await tabs.settle()
                return await self._view(tabs)
        except (TimeoutError, NotLoaded):
            raise BrowserUnavailable(
                "The page stopped responding, and was closed. Open it again, or use another source."
            ) from None
        except Error:
            # Playwright's own words are not passed on, since they quote the page.
            raise BrowserUnavailable(_CRASHED) from None

    async def _start(self, chromium: Chromium) -> Tabs:
        self._browser = await chromium.browser()
        self._open.push_async_callback(self._proxy.close)
        context = await self._browser.new_context(
            # Without the rule, Chromium would reach loopback and link-local addresses directly.
            proxy={"server": await self._proxy.start(), "bypass": "<-loopback>"},
            accept_downloads=False,
            http_credentials=[
                HttpCredentials(username=secret.username, password=value, origin=secret.site)
                for secret, value in self._secrets.usable.values()
                if secret.username
            ],
        )
        self._open.push_async_callback(context.close)
        context.set_default_timeout(limits.FETCH_SECONDS * 1000)
        await context.add_init_script(_NO_WEBRTC)
        return Tabs(context)

    async def _act(self, tabs: Tabs, step: BrowserStep) -> None:
        if step.action == "open":
            page = tabs.current or await tabs.context.new_page()
        else:
            page = _page_of(tabs)
        if step.action in ("open", "back"):
            await self._navigate(tabs, page, step)
        elif step.action == "press" and not step.ref:
            await page.keyboard.press(step.key_name)
        elif step.action != "read":
            await act_on_element(page, step, self._secrets)

    async def _navigate(self, tabs: Tabs, page: Page, step: BrowserStep) -> None:
        try:
            if step.action == "open":
                await page.goto(step.url, wait_until="commit")
            else:
                await _go_back(tabs, page)
        except NotLoaded:
            await _devtools(page, "Page.stopLoading")
            raise TimedOut(
                f"The page did not load within {limits.FETCH_SECONDS} s. Try again later."
            ) from None
        except Error as error:
            if "Download is starting" in error.message:
                await tabs.settle()
                tabs.notes.clear()
                raise UnsupportedContent(
                    "That address is a file, and the browser downloads nothing. Try browse_url."
                ) from None
            if "net::ERR_ABORTED" in error.message:
                tabs.notes.append("The address gave no page to show.")
            # Chromium's error page is reported with the view, and a script may have moved on.
            elif not re.search("net::ERR_|interrupted by another navigation", error.message):
                raise

    async def _view(self, tabs: Tabs) -> PageView:
        page = _page_of(tabs)
        nodes = await _tree(page)
        if page.url.startswith("chrome-error:"):
            raise self._why_not_loaded(tabs)
        notes, tabs.notes = tabs.notes + self._refusals(), []
        if (answer := tabs.answers.get(page)) and answer.url == page.url.partition("#")[0]:
            if answer.status >= 400:
                notes.append(f"The site answered HTTP {answer.status}.")
            if answer.headers.get("content-type", "").startswith("application/pdf"):
                raise UnsupportedContent("The browser cannot read a PDF. Try browse_url, or back.")
        text = await asyncio.to_thread(render, nodes, page.url)
        return PageView(page.url, await page.title(), notes, text)

    def _why_not_loaded(self, tabs: Tabs) -> DeskhandError:
        if not tabs.failed:
            return FetchFailed("The page could not be loaded. Use back, or open another.")
        address = parse_address(tabs.failed.url)
        if tabs.failed.failure == "net::ERR_INVALID_AUTH_CREDENTIALS":
            return FetchFailed(
                f"{address.origin} answered HTTP 401, and no secret opens it. The operator can "
                "add one with a username to browser.secrets."
            )
        return self._proxy.failures.get((address.host, address.port)) or FetchFailed(
            f"A page of {address.origin} could not be loaded ({tabs.failed.failure}). "
            "Use back, or open another."
        )

    def _refusals(self) -> list[str]:
        failures = self._proxy.failures
        refused = [site for site, why in failures.items() if isinstance(why, AddressNotAllowed)]
        failures.clear()
        hosts = ", ".join(f"{host}:{port}" for host, port in refused[:_REFUSALS_NAMED])
        return [f"Requests to {hosts} were not allowed, so parts may be missing."] if hosts else []


def _page_of(tabs: Tabs) -> Page:
    if tabs.current is None:
        raise BrowserUnavailable(_CRASHED)
    return tabs.current


async def _devtools(page: Page, command: str) -> dict[str, Any]:
    devtools = await page.context.new_cdp_session(page)
    answer = await devtools.send(command)
    await devtools.detach()
    return answer


async def _tree(page: Page) -> Any:
    """A frame that never loads is waited for until the time is up, so then the time is short."""
    take = partial(page.aria_snapshot_json, mode="ai", depth=_TREE_DEPTH)
    if not all(frame.url for frame in page.frames):
        with suppress(NotLoaded):
            return await take(timeout=_FRAME_SECONDS * 1000)
    return await take(timeout=_TREE_SECONDS * 1000)


async def _go_back(tabs: Tabs, page: Page) -> None:
    history = await _devtools(page, "Page.getNavigationHistory")
    if any(
        entry["url"] != "about:blank" for entry in history["entries"][: history["currentIndex"]]
    ):
        await page.go_back(wait_until="commit")
    elif len(tabs.context.pages) > 1:
        await page.close()
    else:
        tabs.notes.append("There is no earlier page.")
