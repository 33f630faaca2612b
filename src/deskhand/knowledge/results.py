"""What a search gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from deskhand import limits
from deskhand.knowledge.splitting import cut_short

NOTHING_FOUND = (
    "Nothing in the business's documents is relevant to this. "
    "Try once more with other words, or say that you do not know."
)
_SHORTEST_CUT_CHARS = 200


@dataclass(frozen=True)
class SearchResult:
    source: str
    """This is a path under `files/`, or an address."""
    title: str
    text: str
    page: int | None = None

    def to_json(self) -> dict[str, Any]:
        page = {} if self.page is None else {"page": self.page}
        return {"source": self.source, "title": self.title, **page, "text": self.text}


def tool_answer(results: Sequence[SearchResult]) -> dict[str, Any]:
    """Return the best results that fit a tool's answer. One that no answer could hold is cut."""
    given, room = [], limits.KNOWLEDGE_ANSWER_CHARS
    for result in results[: limits.KNOWLEDGE_RESULTS]:
        if len(result.text) > limits.KNOWLEDGE_ANSWER_CHARS and room >= _SHORTEST_CUT_CHARS:
            result = replace(result, text=cut_short(result.text, room, "passage"))
        if len(result.text) <= room:
            given.append(result.to_json())
            room -= len(result.text)
    return {"results": given} if given else {"results": [], "message": NOTHING_FOUND}
