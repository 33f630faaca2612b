"""`function`: a user's function, in the sandbox. The result is what it returns."""

from typing import Any

from deskhand.processes.frame import Entry, Position
from deskhand.processes.nodes.arguments import an_object


async def run(at: Position) -> Any:
    node, host = at.node.function, at.frame.host
    assert node

    async def act(entry: Entry) -> Any:
        arguments = an_object("args", entry.render_with_secrets(node.args))
        result = await host.kit.sandbox.call(host.definition.functions[node.name], arguments)
        return entry.secrets.hidden_in(result)

    return (await at.once(act)).result
