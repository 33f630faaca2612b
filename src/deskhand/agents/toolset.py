"""A toolbox as a Pydantic AI toolset."""

import json
import math
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import (
    AbstractToolset,
    RunContext,
    ToolDefinition,
    ToolReturn,
    ToolsetTool,
    UsageLimitExceeded,
    WrapperToolset,
)

from deskhand import call_details
from deskhand.errors import InvalidArguments, TurnLimit
from deskhand.tools.toolbox import Toolbox, parse_arguments

# Where Pydantic AI, too, keeps arguments that are not a JSON object.
_UNREADABLE = "INVALID_JSON"
_SURPLUS = TurnLimit(
    "This call was not made, since the turn has used up its tool calls. Make no more: answer "
    "with what you have, and say what is left undone."
)


class _LetThrough:
    """The toolbox judges arguments, so that a malformed call gets our error and costs no retry."""

    def validate_json(self, input: str | bytes | bytearray, **options: Any) -> dict[str, Any]:
        text = input if isinstance(input, str) else input.decode(errors="replace")
        try:
            return parse_arguments(text)
        except InvalidArguments:
            return {_UNREADABLE: text}

    def validate_python(self, input: Any, **options: Any) -> Any:
        return input


class ToolboxToolset(AbstractToolset[Any]):
    """Calls past `most_calls` are refused. If the model then goes on calling, its run ends."""

    def __init__(
        self, toolbox: Toolbox, most_calls: float = math.inf, *, has_notes: bool = False
    ) -> None:
        """With `has_notes`, the turn itself tells the model what is remembered."""
        self._has_notes = has_notes
        self._toolbox = toolbox
        self._calls_left = most_calls
        self._refused_in_step: int | None = None

    @property
    def id(self) -> str:
        return "deskhand"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        return (self._toolbox.guidance if self._has_notes else self._toolbox.explanation) or None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=tool.description,
                    parameters_json_schema=tool.parameters,
                    sequential=tool.writes,
                ),
                max_retries=0,
                args_validator=_LetThrough(),
            )
            for name, tool in self._toolbox.tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str | ToolReturn:
        self._calls_left -= 1
        if self._calls_left < 0:
            if self._refused_in_step not in (None, ctx.run_step):
                raise UsageLimitExceeded("The model went on calling tools.")
            self._refused_in_step = ctx.run_step
            return json.dumps(_SURPLUS.to_json())
        # Errors are returned, not raised: ToolFailed would wrap our error object in another.
        with call_details.collecting() as details:
            result = await self._toolbox.call(name, tool_args.get(_UNREADABLE, tool_args))
        return ToolReturn(result.text, metadata=details) if details else result.text


class LazyToolset(WrapperToolset[Any]):
    """Gathers its tools afresh for each run, since servers come and go and memory changes."""

    def __init__(self, gather: Callable[[], Awaitable[Toolbox]]) -> None:
        super().__init__(ToolboxToolset(Toolbox([])))
        self._gather = gather

    async def for_run(self, ctx: RunContext[Any]) -> AbstractToolset[Any]:
        return ToolboxToolset(await self._gather())
