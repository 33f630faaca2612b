"""A user's function as a tool."""

from collections.abc import Callable
from typing import Any

from deskhand.config.functions import Function
from deskhand.functions import FunctionRunner
from deskhand.tools.tool import Tool


def function_tool(
    function: Function, runner: FunctionRunner, clock: Callable[[], float], timezone: str
) -> Tool:
    async def run(arguments: dict[str, Any], call_id: str | None) -> Any:
        return await runner.call(function, arguments, clock(), timezone)

    return Tool(function.name, function.description, function.parameters, run)
