"""A toolbox as a Pydantic AI toolset."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import AbstractToolset, RunContext, ToolDefinition, ToolsetTool, WrapperToolset

from deskhand.errors import InvalidArguments
from deskhand.tools.toolbox import Toolbox, parse_arguments

# Where Pydantic AI, too, keeps arguments that are not a JSON object.
_UNREADABLE = "INVALID_JSON"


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
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    @property
    def id(self) -> str:
        return "deskhand"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        return self._toolbox.explanation or None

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
    ) -> str:
        # Errors are returned, not raised: ToolFailed would wrap our error object in another.
        return (await self._toolbox.call(name, tool_args.get(_UNREADABLE, tool_args))).text


class LazyToolset(WrapperToolset[Any]):
    """Gathers its tools afresh for each run, since servers come and go and memory changes."""

    def __init__(self, gather: Callable[[], Awaitable[Toolbox]]) -> None:
        super().__init__(ToolboxToolset(Toolbox([])))
        self._gather = gather

    async def for_run(self, ctx: RunContext[Any]) -> AbstractToolset[Any]:
        return ToolboxToolset(await self._gather())
