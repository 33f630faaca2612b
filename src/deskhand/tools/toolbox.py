"""One agent's tools, for one customer. Models, MCP clients and the CLI all call them here."""

import asyncio
import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from deskhand import errors
from deskhand.models.briefing import Briefing
from deskhand.tools.memory import describe_facts
from deskhand.tools.tool import Tool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ToolResult:
    value: Any
    """This is text or JSON. For an error, it is the error's object."""
    is_error: bool = False

    @property
    def text(self) -> str:
        """Return the result as the model gets it."""
        text = self.value
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        # An error may echo half of a surrogate pair, which cannot be sent anywhere.
        return text.encode(errors="replace").decode()


class Toolbox:
    def __init__(
        self, tools: Iterable[Tool], guidance: str = "", briefing: Briefing | None = None
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.guidance = guidance
        """It explains the tools, and is the same for every customer and every turn."""
        self.briefing = briefing or Briefing()

    @property
    def explanation(self) -> str:
        """Return the guidance with what is remembered, for a model that Deskhand does not drive."""
        return "\n\n".join(filter(None, [self.guidance, describe_facts(self.briefing.facts)]))

    async def call(
        self, name: str, arguments: dict[str, Any] | str | None = None, call_id: str | None = None
    ) -> ToolResult:
        """Call a tool. An error is a result, so that it cannot end a turn."""
        try:
            return ToolResult(await self._run(name, arguments, call_id))
        except errors.StorageUnavailable as error:
            # The cause may name the database's address, and a model repeats what it is told.
            log.warning("%s", error.message)
            away = errors.StorageUnavailable(
                "The records cannot be reached now, and a write may or may not have been saved. "
                "Try again later."
            )
            return ToolResult(away.to_json(), is_error=True)
        except errors.DeskhandError as error:
            return ToolResult(error.to_json(), is_error=True)
        except Exception:
            log.exception("The tool %s failed", name)
            fault = errors.InternalError(f"{name} failed unexpectedly. Do not rely on its effect.")
            return ToolResult(fault.to_json(), is_error=True)

    async def _run(
        self, name: str, arguments: dict[str, Any] | str | None, call_id: str | None
    ) -> Any:
        if name not in self.tools:
            raise errors.NotFound(
                f"This agent has no tool {name!r:.80}. {errors.suggestion(name, self.tools)}"
            )
        tool = self.tools[name]
        try:
            async with asyncio.timeout(tool.timeout_seconds):
                return await tool.run(parse_arguments(arguments), call_id)
        except TimeoutError:
            advice = "It may have been saved: check before trying again."
            raise errors.TimedOut(
                f"{name} did not finish in {tool.timeout_seconds:g} s. "
                f"{advice if tool.writes else 'Try again later.'}"
            ) from None


def parse_arguments(arguments: dict[str, Any] | str | None) -> dict[str, Any]:
    parsed: object = arguments or {}
    try:
        # It is parsed twice, because some models put their JSON text inside a JSON string.
        for _ in range(2):
            parsed = json.loads(parsed.strip() or "{}") if isinstance(parsed, str) else parsed
    except (ValueError, RecursionError) as error:
        raise errors.InvalidArguments(
            f"The arguments are not JSON: {error}. Send one JSON object."
        ) from None
    if not isinstance(parsed, dict):
        raise errors.InvalidArguments("The arguments must be one JSON object, with their names.")
    return parsed
