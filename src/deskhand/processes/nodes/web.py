"""`web`: a web tool, with the project's guards and its cache."""

from typing import Any

from deskhand.errors import Recorded
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_object
from deskhand.tools.toolbox import Toolbox
from deskhand.tools.web import web_tools


async def run(at: Position) -> Any:
    node = at.node.web
    assert node

    async def act(entry: JournalEntry) -> Any:
        arguments = an_object("args", entry.render_with_secrets(node.args))
        result = await Toolbox(web_tools(at.frame.runtime.tools.web, None)).call(
            node.tool, arguments
        )
        if result.is_error:
            raise Recorded(result.value["error"])
        return {"text": entry.secrets.hidden_in(result.text)}

    return (await at.once(act)).result
