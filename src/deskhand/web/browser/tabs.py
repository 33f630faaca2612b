"""Tracks one context's pages, and what happens in them between one snapshot and the next."""

import asyncio
import re
from contextlib import suppress

from playwright.async_api import BrowserContext, Dialog, Error, Frame, Page, Request, Response

from deskhand import limits

QUIET_SECONDS = 0.4
_SETTLE_SECONDS = 5
_AWAITED = ("document", "script", "stylesheet", "fetch", "xhr")
_KEPT_NOTES = 5
_UNTIL_STILL = """quiet => new Promise(resolve => {
    const done = () => { observer.disconnect(); resolve(); };
    let timer = setTimeout(done, quiet);
    const observer = new MutationObserver(() => {
        clearTimeout(timer);
        timer = setTimeout(done, quiet);
    });
    observer.observe(document, {subtree: true, childList: true, characterData: true});
    setTimeout(done, quiet + 1500);
})"""


class Tabs:
    def __init__(self, context: BrowserContext) -> None:
        self.context = context
        self.notes: list[str] = []
        """The model hears these with the next snapshot."""
        self.failed: Request | None = None
        """This is the latest page that did not load."""
        self.answers: dict[Page, Response] = {}
        self._crashed: set[Page] = set()
        self._pending: set[Request] = set()
        self._active_at = 0.0
        self._tab_is_coming = False
        context.on("page", self._on_page)
        context.on("dialog", self._on_dialog)
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_finished)
        context.on("requestfailed", self._on_failed)

    @property
    def current(self) -> Page | None:
        """Return the newest tab, which is the one that a person would be looking at."""
        return self.context.pages[-1] if self.context.pages else None

    @property
    def has_crashed(self) -> bool:
        return self.current in self._crashed

    def begin_step(self) -> None:
        """A request that outlived the last step is a long poll, and is not waited for again."""
        self._pending.clear()
        self._tab_is_coming = False

    async def settle(self) -> None:
        """Wait until the requests have ended and the page has stopped changing, or long enough."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                while (page := self.current) and not self.has_crashed:
                    with suppress(Error):  # The page has moved on, so look again.
                        await page.evaluate(_UNTIL_STILL, QUIET_SECONDS * 1000)
                        if self._is_quiet() and page is self.current:
                            return
                    await asyncio.sleep(0.02)

    def _is_quiet(self) -> bool:
        since = asyncio.get_running_loop().time() - self._active_at
        return since >= QUIET_SECONDS / 2 and not self._pending and not self._tab_is_coming

    def _note(self, text: str) -> None:
        self.notes = [*(note for note in self.notes if note != text), text][-_KEPT_NOTES:]

    async def _on_page(self, page: Page) -> None:
        self._tab_is_coming = False
        page.on("crash", lambda _: self._crashed.add(page))
        page.on("close", lambda _: self._on_close(page))
        page.on("download", lambda _: self._note("A download was refused: downloads are off."))
        page.on("filechooser", lambda _: self._note("Files cannot be uploaded."))
        if len(self.context.pages) > limits.BROWSER_TABS:
            self._note("A new tab was refused: too many are open. Close one with back.")
            with suppress(Error):
                await page.close()
        elif len(self.context.pages) > 1:
            self._note("A new tab opened. Use back to return from it.")

    def _on_close(self, page: Page) -> None:
        self.answers.pop(page, None)
        self._crashed.discard(page)

    async def _on_dialog(self, dialog: Dialog) -> None:
        is_accepted = dialog.type != "prompt"
        message = re.sub(r"\s+", " ", dialog.message)
        self._note(f"A dialog was {'accepted' if is_accepted else 'dismissed'}: {message}")
        with suppress(Error):
            await (dialog.accept() if is_accepted else dialog.dismiss())

    def _on_request(self, request: Request) -> None:
        if request.resource_type in _AWAITED:
            self._pending.add(request)
        if request.is_navigation_request() and _frame_of(request) is None:
            self._tab_is_coming = True

    def _on_response(self, response: Response) -> None:
        frame = _frame_of(response.request)
        if response.request.is_navigation_request() and frame and not frame.parent_frame:
            self.answers[frame.page] = response

    def _on_finished(self, request: Request) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._active_at = asyncio.get_running_loop().time()

    def _on_failed(self, request: Request) -> None:
        self._on_finished(request)
        frame = _frame_of(request)
        is_page = request.is_navigation_request() and not (frame and frame.parent_frame)
        if is_page and request.failure != "net::ERR_ABORTED":
            self.failed = request


def _frame_of(request: Request) -> Frame | None:
    """A new tab's first request has none yet, and a service worker's never has."""
    try:
        return request.frame
    except Error:
        return None
