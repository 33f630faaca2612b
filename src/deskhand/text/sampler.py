"""A sample of a whole document: its outline, what matches the query, and some of every part."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

from deskhand.text.excerpt import Excerpt, clip
from deskhand.text.passages import PASSAGE_CHARS, Kind, Passage, split_passages
from deskhand.text.ranking import best_first

GAP = "\n\n[…]\n\n"

_BEST_MATCHES_SHARE = 0.4
_MORE_MATCHES_SHARE = 0.75
_TABLES_SHARE = 0.6
_MATCH_FLOOR = 0.1
_MATCHES_WITH_CONTEXT = 5
_STRETCH_CHARS = 400
_TENTHS = 10

_Item = TypeVar("_Item")


def sample_coverage(text: str, query: str, budget: int) -> str:
    """At most `budget` characters of the text, verbatim and in order, with the gaps marked."""
    if len(text) <= budget:
        return text
    if budget <= 0 or not text.strip():
        return ""
    passages = split_passages(text)
    matches = best_first(passages, query, _MATCH_FLOOR)
    excerpt = Excerpt(passages, budget, GAP)
    if matches and not (excerpt.add(matches[0]) or excerpt.add(matches[0], framed=False)):
        return clip(passages[matches[0]].text, query, budget)

    # Each step may use a share of the room that the steps before it left.
    def leaving(share: float) -> int:
        return int(excerpt.room * (1 - share))

    excerpt.fill(_with_context(passages, matches), leaving=leaving(_BEST_MATCHES_SHARE))
    headings = [index for index in _outline(passages) if index not in excerpt]
    outline_chars = sum(len(passages[index].text) + len(GAP) for index in headings)
    # An outline that cannot be whole must not crowd out all of the text.
    if outline_chars <= excerpt.room:
        excerpt.fill(headings)
    excerpt.fill(_from_each_part(passages, _TENTHS, longest=excerpt.room // _TENTHS - len(GAP)))
    excerpt.fill(headings)
    tables = _tables(passages)
    excerpt.fill((table[0] for table in tables), leaving=leaving(_TABLES_SHARE))
    excerpt.fill(_with_context(passages, matches), leaving=leaving(_MORE_MATCHES_SHARE))
    rows = sorted(place for table in tables for place in enumerate(table))
    excerpt.fill((index for _, index in rows), leaving=leaving(_TABLES_SHARE))
    _spread(excerpt)
    return excerpt.render() if excerpt else clip(text[: budget + PASSAGE_CHARS].strip(), "", budget)


def _with_context(passages: Sequence[Passage], matches: Sequence[int]) -> Iterator[int]:
    for rank, index in enumerate(matches):
        yield index
        yield from passages[index].headings[-1:]
        if rank < _MATCHES_WITH_CONTEXT:
            yield from (near for near in (index + 1, index - 1) if 0 <= near < len(passages))


def _outline(passages: Sequence[Passage]) -> list[int]:
    """The headings, outer ones first, and those of one depth from all over the document."""
    headings = [index for index, passage in enumerate(passages) if passage.kind is Kind.HEADING]
    return sorted(_scattered(headings), key=lambda index: len(passages[index].headings))


def _tables(passages: Sequence[Passage]) -> list[list[int]]:
    """Each table's header and rows."""
    tables: dict[int, list[int]] = {}
    for index, passage in enumerate(passages):
        if passage.kind in (Kind.TABLE_HEADER, Kind.TABLE_ROW):
            tables.setdefault(passage.frame[0], []).append(index)
    return list(tables.values())


def _parts(passages: Sequence[Passage], count: int) -> list[range]:
    """The passages that start in each of so many parts of equal length."""
    starts = list(accumulate((len(passage.text) for passage in passages), initial=0))
    edges = [bisect_left(starts, starts[-1] * part / count) for part in range(count + 1)]
    return [range(edges[part], edges[part + 1]) for part in range(count)]


def _from_each_part(passages: Sequence[Passage], count: int, longest: int) -> list[int]:
    """Of each part, the first piece of body text that is short enough, or else the shortest."""
    picks = []
    for part in _parts(passages, count):
        body = [index for index in part if passages[index].kind not in (Kind.HEADING, Kind.FENCE)]
        if body:
            picks.append(min(body, key=lambda index: max(len(passages[index].text), longest)))
    return _scattered(picks)


def _spread(excerpt: Excerpt) -> None:
    """Grow evenly spaced stretches, a passage at a time each, until nothing more fits."""
    count = _TENTHS * max(1, excerpt.room // (_STRETCH_CHARS * _TENTHS))
    excerpt.fill([0, len(excerpt.passages) - 1])
    stretches = [iter(part) for part in _scattered(_parts(excerpt.passages, count))]
    while stretches:
        stretches = [stretch for stretch in stretches if _grow(excerpt, stretch)]


def _grow(excerpt: Excerpt, stretch: Iterator[int]) -> bool:
    index = next((index for index in stretch if index not in excerpt), None)
    return index is not None and excerpt.add(index)


def _scattered(items: Sequence[_Item]) -> list[_Item]:
    """The items in an order of which every beginning is spread evenly over them all."""
    order = sorted(range(len(items)), key=lambda position: f"{position:032b}"[::-1])
    return [items[position] for position in order]
