"""Chosen passages, in the text's order, with the gaps marked and the budget kept."""

from collections.abc import Iterable, Sequence

from deskhand.text.passages import Kind, Passage, cut_before, link_across
from deskhand.text.terms import query_terms, searchable


class Excerpt:
    def __init__(self, passages: Sequence[Passage], budget: int, gap: str) -> None:
        self.passages = passages
        self._gap = gap
        self._chosen: set[int] = set()
        self.room = budget - len(gap)  # to begin with, the whole text is one gap

    def __contains__(self, index: int) -> bool:
        return index in self._chosen

    def __bool__(self) -> bool:
        return bool(self._chosen)

    def add(
        self, index: int, *, leaving: int = 0, framed: bool = True, along: Iterable[int] = ()
    ) -> bool:
        """Take a passage with its frame, if that leaves so much room. True if it is now in."""
        if index in self._chosen:
            return True
        frame = self.passages[index].frame if framed else ()
        wanted = sorted({index, *frame, *along} - self._chosen)
        cost = 0
        for member in wanted:
            cost += self._cost(member)
            self._chosen.add(member)
        if self.room - cost < leaving:
            self._chosen.difference_update(wanted)
            return False
        self.room -= cost
        return True

    def fill(self, indexes: Iterable[int], *, leaving: int = 0) -> None:
        """Take, in turn, each of the passages that fits."""
        for index in indexes:
            if self.room <= leaving:
                return
            self.add(index, leaving=leaving)

    def render(self) -> str:
        parts: list[str] = []
        following = 0
        for index in sorted(self._chosen):
            if index != following:
                self._mark_gap(parts, following - 1, index)
            parts.append(self.passages[index].text)
            following = index + 1
        if following != len(self.passages):
            self._mark_gap(parts, following - 1, following - 1)
        return "".join(parts).strip()

    def _mark_gap(self, parts: list[str], before: int, after: int) -> None:
        gap = self._gap
        # A heading, a row or a fence is one only on a line of its own.
        if any(self.passages[side].kind is not Kind.PROSE for side in (before, after) if side >= 0):
            gap = gap.replace(" ", "\n")
        if not parts:
            parts.append(gap)
            return
        parts[-1] = parts[-1].rstrip()
        frame = self.passages[before].frame
        # A blank line would end a table.
        inside = before != after and frame and frame is self.passages[after].frame
        parts.append(gap.replace("\n\n", "\n") if inside else gap)

    def _cost(self, index: int) -> int:
        """A passage splits its gap in two, shortens it, or closes it."""
        gaps = -1
        for neighbour in (index - 1, index + 1):
            gaps += 0 <= neighbour < len(self.passages) and neighbour not in self._chosen
        return len(self.passages[index].text) + gaps * len(self._gap)


def clip(text: str, query: str, budget: int) -> str:
    """The part of one passage that best matches the query, for a budget too small for it all."""
    text = text.strip()
    if len(text) <= budget:
        return text
    width = budget - len("……")
    if width < 1:
        return text[: max(budget, 0)]
    terms = query_terms(query)

    def window(start: int) -> str:
        end = cut_before(text, start, start + width)
        if (link := link_across(text, end)) and link.stop <= start + width:
            end = link.stop
        elif link and link.start > start:
            end = link.start
        return text[start:end]

    def match(start: int) -> float:
        words = f" {searchable(window(start))} "
        return sum(weight for term, weight in terms.items() if term in words)

    starts = [0]
    while terms and starts[-1] + width < len(text):
        starts.append(cut_before(text, starts[-1], starts[-1] + width // 3 + 1))
    starts = [
        link.start if (link := link_across(text, start)) and len(link) <= width else start
        for start in starts
    ]
    scores = [match(start) for start in starts]
    best = max(scores)
    tied = [start for start, score in zip(starts, scores, strict=True) if score == best]
    # Of the overlapping windows that hold the match, a middle one has context on both sides.
    tied = [start for start in tied if start < tied[0] + width]
    start = tied[len(tied) // 2] if best else 0
    part = window(start)
    return "…" * (start > 0) + part.strip() + "…" * (start + len(part) < len(text))
