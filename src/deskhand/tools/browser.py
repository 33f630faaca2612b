"""Defines the tool that drives a browser."""

from typing import Protocol

from pydantic import Field

from deskhand import limits
from deskhand.config.browser import BrowserSettings
from deskhand.tools.tool import Arguments, Tool, tool
from deskhand.web import SeenUrls
from deskhand.web.browser import BrowserAction, BrowserStep

# This is longer than a start and a step, so that the browser's own errors come first.
_SECONDS = limits.BROWSER_START_SECONDS + limits.BROWSER_STEP_SECONDS + 15

_GUIDANCE = (
    "browser_use is slow: use it only for a page that needs a sign-in, clicks or scripts. "
    "Open the page first, then act on the refs of the latest snapshot."
)


class BrowserDriver(Protocol):
    settings: BrowserSettings

    async def take(
        self, step: BrowserStep, session: str, customer: str | None, seen: SeenUrls | None
    ) -> str: ...


class BrowserArguments(Arguments):
    action: BrowserAction = Field(description="The step to take. Begin with open.")
    url: str = Field(default="", description="For open: the address, exactly as it was given.")
    ref: str = Field(default="", description="For click, type and select: a ref, such as e5.")
    text: str | None = Field(
        default=None,
        description="For type: the field's whole new text. For click: a text with no ref.",
    )
    secret: str = Field(default="", description="For type, in place of text: a secret's name.")
    value: str = Field(default="", description="For select: the option to choose.")
    key: str = Field(default="", description="For press: a key, such as Enter, Tab or Escape.")
    query: str = Field(default="", description="What you want to find, if the page is long.")


def browser_tool(
    browsers: BrowserDriver, session: str, customer: str | None, seen: SeenUrls | None
) -> Tool:
    """`session` is unique to the conversation, the run's node or the MCP session."""

    @tool(BrowserArguments, writes=True, timeout_seconds=_SECONDS, guidance=_guidance(browsers))
    async def browser_use(given: BrowserArguments, _call_id: str | None) -> str:
        """Drive a real browser, one step at a time, on a page that needs a sign-in, clicks or
        scripts. Each step returns a snapshot of the page, with refs to act on."""
        return await browsers.take(BrowserStep(**given.model_dump()), session, customer, seen)

    return browser_use


def _guidance(browsers: BrowserDriver) -> str:
    secrets = [
        f"{name} (for {secret.site}{f', user name {secret.username}' if secret.username else ''})"
        for name, secret in browsers.settings.secrets.items()
    ]
    if not secrets:
        return _GUIDANCE
    return (
        f"{_GUIDANCE} To enter a password, use the action type with a secret's name as `secret`. "
        f"You never see its value. Secrets: {'; '.join(secrets)}."
    )
