"""`function`: a user's function, in the sandbox. The result is what it returns."""

from typing import Any

from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_object


async def run(at: Position) -> Any:
    node, runtime = at.node.function, at.frame.runtime
    assert node

    async def act(entry: JournalEntry) -> Any:
        arguments = an_object("args", entry.render_with_secrets(node.args))
        result = await runtime.tools.function_runner.call(
            runtime.definition.functions[node.name],
            arguments,
            at.now,
            runtime.definition.settings.timezone,
        )
        return entry.secrets.hidden_in(result)

    return (await at.once(act)).result
