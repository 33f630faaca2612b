"""Defines the tool that searches an agent's knowledge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from deskhand import limits
from deskhand.knowledge import Knowledge
from deskhand.knowledge.misses import Asker
from deskhand.knowledge.results import tool_answer
from deskhand.tools.tool import Arguments, Tool, tool
from deskhand.web import SeenUrls
from deskhand.web.seen import link_marks

_GUIDANCE = (
    "Before you answer a question about the business, call search_knowledge. "
    "Answer only from what it finds, and say which source that stands in."
)


class _SearchArguments(Arguments):
    query: str = Field(description="The question, with its subject spelled out.")


def knowledge_tool(
    knowledge: Knowledge, names: Sequence[str], asker: Asker, seen: SeenUrls | None
) -> Tool:
    @tool(_SearchArguments, timeout_seconds=limits.KNOWLEDGE_SEARCH_SECONDS, guidance=_GUIDANCE)
    async def search_knowledge(given: _SearchArguments, call_id: str | None) -> dict[str, Any]:
        """Search the business's own documents and site. Returns passages, with their sources."""
        asking = replace(asker, call_id=call_id)
        results = await knowledge.search(names, given.query, limits.KNOWLEDGE_RESULTS, asking)
        answer = tool_answer(results)
        if seen is not None:
            for result in answer["results"]:
                is_page = result["source"].startswith(("http://", "https://"))
                address = f"<{result['source']}>" if is_page else ""
                seen.note_links(link_marks(f"{address}\n{result['text']}"))
        return answer

    return search_knowledge
