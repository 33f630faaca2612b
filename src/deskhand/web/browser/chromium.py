"""Finds, starts and stops the one Chromium that all contexts share."""

import asyncio
import logging
import os
import shutil
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from deskhand import limits
from deskhand.config.browser import BrowserSettings
from deskhand.config.environment import Environment
from deskhand.errors import BrowserUnavailable

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserType

log = logging.getLogger(__name__)

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = (
    # A proxy carries TCP alone, so whatever speaks UDP is off. Builds differ in the flag's name.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Names are the proxy's to resolve. This stops prefetching too.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chromium describes every form to Google, by the page's own connection.
    "--autofill-server-url=about:blank",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=1024",
)
# The server's keys are none of the browser's business.
_INHERITED = ("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LD_LIBRARY_PATH", "SYSTEMROOT", "TEMP")


def find_chromium(executable: str | None = None, path: str | None = None) -> str | None:
    programs = [str(Path(executable).expanduser())] if executable else _PROGRAMS
    return next(filter(None, (shutil.which(program, path=path) for program in programs)), None)


def _variables(home: str) -> dict[str, str]:
    """Return Chromium's environment. `home` takes its crash database and its caches."""
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # Chromium hands a mailto: link to these programs without asking, so it finds idle ones first.
    if idle := shutil.which("true"):
        for opener in ("xdg-email", "xdg-open"):
            Path(home, opener).symlink_to(idle)
    # For a tel: or an app's link, Chromium shows an unseen dialog that swallows every later click.
    # It drops the link instead when this program says that Chromium is the link's own handler.
    settings = Path(home, "xdg-settings")
    settings.write_text("#!/bin/sh\necho yes\n")
    settings.chmod(0o700)
    path = os.pathsep.join([home, variables.get("PATH", os.defpath)])
    return variables | {"PATH": path, "XDG_CONFIG_HOME": home, "XDG_CACHE_HOME": home}


async def _answers(browser: "Browser") -> bool:
    """`is_connected` stays true when it is Playwright's own process that has died."""
    with suppress(Exception):
        await (await browser.new_browser_cdp_session()).detach()
        return True
    return False


class Chromium:
    def __init__(self, settings: BrowserSettings, environment: Environment) -> None:
        self._settings = settings
        self._environment = environment
        self._browser: Browser | None = None
        self._running = AsyncExitStack()
        self._lock = asyncio.Lock()

    def check_installed(self) -> None:
        if not find_spec("playwright"):
            raise BrowserUnavailable(
                "Playwright is not installed. The operator can add it with "
                "pip install 'deskhand[browser]', and Chromium with apt install chromium."
            )
        self._program()

    async def browser(self) -> "Browser":
        """Return the running browser, or a new one if there is none or it has crashed."""
        async with self._lock:
            if not (self._browser and await _answers(self._browser)):
                await self._stop()
                try:
                    self._browser = await self._start()
                except BaseException:
                    await self._stop()
                    raise
            return self._browser

    async def stop(self) -> None:
        async with self._lock:
            await self._stop()

    async def _stop(self) -> None:
        self._browser = None
        with suppress(Exception):  # What has crashed cannot be closed.
            await self._running.aclose()

    async def _start(self) -> "Browser":
        from playwright.async_api import Error, async_playwright

        program = self._program()
        home = self._running.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        playwright = await self._running.enter_async_context(async_playwright())
        try:
            browser = await self._launch(playwright.chromium, program, home)
        except Error as error:
            log.warning("%s did not start: %s", program, error.message)
            raise BrowserUnavailable(
                f"{program} did not start, and the server's log says why. The operator can "
                "install Chromium with apt install chromium, or set browser.executable."
            ) from None
        self._running.push_async_callback(browser.close)
        return browser

    def _program(self) -> str:
        named = self._settings.executable and self._environment.fill(self._settings.executable)
        if program := find_chromium(named, self._environment.get("PATH") or None):
            return program
        cause = f"browser.executable is {named!r}, which is no program"
        raise BrowserUnavailable(
            f"{cause if named else 'No Chromium is on the PATH'}. The operator can install one "
            "with apt install chromium, or set browser.executable to Chromium's or Chrome's path."
        )

    async def _launch(self, kind: "BrowserType", program: str, home: str) -> "Browser":
        from playwright.async_api import Error

        from deskhand.web.browser.proxy import Proxy

        # Each context has a proxy of its own. What Chromium asks for by itself ends at this one.
        dead_end = Proxy(None)
        self._running.push_async_callback(dead_end.close)
        server = await dead_end.start()
        variables = _variables(home)

        async def launch(sandbox: bool) -> "Browser":
            return await kind.launch(
                executable_path=program,
                args=_FLAGS,
                env={**variables},
                proxy={"server": server, "bypass": "<-loopback>"},
                chromium_sandbox=sandbox,
                timeout=limits.BROWSER_START_SECONDS * 1000,
            )

        try:
            return await launch(sandbox=True)
        except Error as error:
            if "sandbox" not in error.message.lower():
                raise
        if self._settings.require_sandbox:
            raise BrowserUnavailable(
                "Chromium's sandbox cannot start, and browser.require_sandbox is set. The operator "
                "can run Deskhand as a user other than root, with user namespaces allowed."
            )
        log.warning("Chromium runs without its sandbox, which needs user namespaces and not root.")
        return await launch(sandbox=False)
