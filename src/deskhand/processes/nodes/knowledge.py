"""`knowledge`: a search of one knowledge, as the run's own version of the project has it."""

from typing import Any

from deskhand import limits
from deskhand.knowledge.misses import Asker
from deskhand.knowledge.results import tool_answer
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.templates import as_text
from deskhand.records import Author
from deskhand.retries import retry_on_outage


async def run(at: Position) -> Any:
    node, run = at.node.knowledge, at.frame.run
    assert node

    async def act(entry: JournalEntry) -> Any:
        query, knowledge = as_text(entry.render(node.query)), at.frame.runtime.tools.knowledge
        author = Author(run=run.id, conversation=run.conversation)
        asker = Asker(author, run.customer, run.created_at, at.stable_id("knowledge"))
        found = await retry_on_outage(
            lambda: knowledge.search([node.name], query, limits.KNOWLEDGE_RESULTS, asker)
        )
        return {"results": tool_answer(found)["results"]}

    return (await at.once(act)).result
