"""Stands in for all that would act on the world outside, and notes what it was asked to do."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from deskhand.config.arguments import encoded_arguments
from deskhand.config.environment import Environment
from deskhand.processes.runtime import Notification
from deskhand.records import Store
from deskhand.tools.browser import BrowserDriver
from deskhand.tools.mcp.sources import ToolSource
from deskhand.tools.tool import Tool
from deskhand.web import SeenUrls
from deskhand.web.address import parse_address
from deskhand.web.browser import BrowserStep
from deskhand.web.request import HttpResponse

_NOT_MADE = "This is a sandbox, so the call was recorded and not made. Go on as if it succeeded."
_READING_STEPS = ("open", "read", "back", "close")


@dataclass(frozen=True)
class OutsideCall:
    """Something that would have been sent. A `${VAR}` in it stays as it was written."""

    kind: Literal["send", "http", "mcp", "browser"]
    target: str
    """It is `CHANNEL:TO`, the URL, `SERVER.TOOL`, or the browser's action."""
    details: dict[str, Any]
    """A `send` has `channel`, `to`, `text` and `buttons`. An `http` has `method`, `url`, and any
    `query`, `headers` and `json`. An `mcp` has `server`, `tool` and `arguments`."""

    @property
    def text(self) -> str:
        """Return a message's text, and for the other kinds their details as JSON."""
        if self.kind == "send":
            return str(self.details["text"])
        return json.dumps(self.details, ensure_ascii=False)


HttpAnswers = Callable[[OutsideCall], HttpResponse | None]
"""Gives the answer to a request. With None, that is status 200 and an empty object."""
McpAnswers = Callable[[OutsideCall], str | None]
"""Gives the text of a tool's result, or raises `ToolFailed`."""


@dataclass(frozen=True)
class Outside:
    store: Store
    environment: Environment
    http: HttpAnswers | None = None
    mcp: McpAnswers | None = None
    mcp_tools: Mapping[str, Sequence[str]] | None = None
    """A server that is named here has these tools, and is not asked for its own list."""

    async def record(self, call: OutsideCall) -> OutsideCall:
        project = self.store.project
        async with self.store.locked() as ledger:
            await ledger.transaction.execute(
                "INSERT INTO sandbox_calls"
                " SELECT ?, count(*) + 1, ?, ?, ? FROM sandbox_calls WHERE project = ?",
                *(project, call.kind, json.dumps(call.target), json.dumps(call.details), project),
            )
        return call

    async def calls(self) -> list[OutsideCall]:
        sql = "SELECT kind, target, details FROM sandbox_calls WHERE project = ? ORDER BY number"
        found = await self.store.database.fetch(sql, self.store.project)
        return [OutsideCall(row[0], json.loads(row[1]), json.loads(row[2])) for row in found]

    async def send(self, notification: Notification) -> int:
        channel, to = notification.channel, notification.to
        text = self.environment.without_secrets(notification.text)
        details = {"channel": channel, "to": to, "text": text, "buttons": notification.buttons}
        await self.record(OutsideCall("send", f"{channel}:{to}", details))
        return 1

    async def request(self, url: str, shown: dict[str, Any]) -> HttpResponse:
        parse_address(url)
        call = await self.record(OutsideCall("http", shown["url"], shown))
        return (self.http and self.http(call)) or HttpResponse(200, {}, {})


@dataclass(frozen=True)
class RecordedMcp:
    """Lists a server's tools as they are, and calls none."""

    real: ToolSource
    outside: Outside

    async def tools(self, server: str) -> list[Tool]:
        if (names := (self.outside.mcp_tools or {}).get(server)) is None:
            listed = await self.real.tools(server)
            return [replace(each, run=partial(self._call, server, each.name)) for each in listed]
        anything = {"type": "object", "properties": {}}
        return [Tool(name, name, anything, partial(self._call, server, name)) for name in names]

    async def _call(self, server: str, tool: str, arguments: dict[str, Any], _: str | None) -> str:
        encoded_arguments(arguments)
        details = {"server": server, "tool": tool, "arguments": arguments}
        call = await self.outside.record(OutsideCall("mcp", f"{server}.{tool}", details))
        return (self.outside.mcp and self.outside.mcp(call)) or _NOT_MADE


class ReadingBrowser:
    """Opens and reads pages. A click or a key could place an order, so it is only recorded."""

    def __init__(self, real: BrowserDriver, outside: Outside) -> None:
        self.settings = real.settings
        self._real = real
        self._outside = outside

    async def take(
        self, step: BrowserStep, session: str, customer: str | None, seen: SeenUrls | None
    ) -> str:
        if step.action in _READING_STEPS:
            # A real conversation of the same id may be signed in somewhere.
            own = f"{self._outside.store.project} {session}"
            return await self._real.take(step, own, customer, seen)
        details = {name: given for name, given in vars(step).items() if given}
        await self._outside.record(OutsideCall("browser", step.action, details))
        return "This is a sandbox, so the step was recorded and not taken. The page is as it was."
