"""A short extract: the passages that best answer a query, or else the document's lead."""

from collections.abc import Sequence

from deskhand.text.excerpt import Excerpt, clip
from deskhand.text.layout import find_opening
from deskhand.text.passages import Kind, Passage, split_passages
from deskhand.text.ranking import best_first

GAP = " … "

_MATCH_FLOOR = 0.2


def summarize(text: str, query: str, budget: int) -> str:
    """At most `budget` characters of the text, verbatim and in order, aimed at the query."""
    if len(text) <= budget:
        return text
    if budget <= 0 or not text.strip():
        return ""
    passages = split_passages(text)
    excerpt = Excerpt(passages, budget, GAP)
    matches = best_first(passages, query, _MATCH_FLOOR)
    first = matches[0] if matches else find_opening(passages)
    if not (excerpt.add(first) or excerpt.add(first, framed=False)):
        return clip(passages[first].text, query, budget)
    excerpt.fill(_titles(passages, first) if matches else passages[first].headings)
    _add_matches(excerpt, matches)
    for onwards in (range(first, len(passages)), range(first, -1, -1) if matches else ()):
        for index in onwards:
            if not excerpt.add(index, along=passages[index].headings[-1:] if index < first else ()):
                break
    return excerpt.render()


def _add_matches(excerpt: Excerpt, matches: Sequence[int]) -> None:
    """Each with its heading: under another's, a price would read as that of another product."""
    seen = set()
    for index in matches:
        passage = excerpt.passages[index]
        if len(passage.text) > excerpt.room + len(GAP):
            continue
        # A heading comes with what it heads. Alone, it would only take room.
        if passage.kind is Kind.HEADING and _heads_something(excerpt.passages, index):
            continue
        titles = _titles(excerpt.passages, index)
        # Pages repeat themselves, but like lines of two tables or listings are not the same fact.
        saying = (passage.text.strip(), titles, *passage.frame[:1])
        if saying not in seen or index - 1 in excerpt:
            excerpt.add(index, along=titles)
        seen.add(saying)


def _heads_something(passages: Sequence[Passage], index: int) -> bool:
    return index + 1 < len(passages) and index in passages[index + 1].headings


def _titles(passages: Sequence[Passage], index: int) -> tuple[int, ...]:
    """The nearest heading, and the question or bold line under it, nearest first."""
    nearest = passages[index].headings[:-3:-1]
    return nearest if nearest and passages[nearest[0]].kind is Kind.LABEL else nearest[:1]
