"""Tools that act for whoever the conversation's customer is at the moment of each call."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from deskhand.errors import NotFound
from deskhand.tools.factory import Caller, ToolFactory
from deskhand.tools.toolbox import Toolbox


def following(
    toolbox: Toolbox,
    factory: ToolFactory,
    caller: Caller,
    customer_now: Callable[[], Awaitable[str | None]],
) -> Toolbox:
    """Return the same tools. `toolbox` is the one that the factory made for `caller`."""
    by_customer = {caller.customer: toolbox}

    async def run(name: str, arguments: dict[str, Any], call_id: str | None) -> Any:
        if (customer := await customer_now()) not in by_customer:
            by_customer[customer] = await factory.toolbox(replace(caller, customer=customer))
        if not (tool := by_customer[customer].tools.get(name)):
            raise NotFound(f"The tool {name} is no longer offered. Go on without it.")
        return await tool.run(arguments, call_id)

    tools = [replace(tool, run=partial(run, name)) for name, tool in toolbox.tools.items()]
    return Toolbox(tools, toolbox.guidance, toolbox.briefing)
