"""What a search gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deskhand import limits

NOTHING_FOUND = (
    "Nothing in the business's documents is relevant to this. "
    "Try once more with other words, or say that you do not know."
)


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
    """Return the best results that fit a tool's answer whole."""
    given, room = [], limits.KNOWLEDGE_ANSWER_CHARS
    for result in results[: limits.KNOWLEDGE_RESULTS]:
        if len(result.text) <= room:
            given.append(result.to_json())
            room -= len(result.text)
    return {"results": given} if given else {"results": [], "message": NOTHING_FOUND}
