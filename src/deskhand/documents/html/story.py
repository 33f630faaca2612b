"""Find a page's running text, which tells an article from the teasers around it."""

from collections import defaultdict
from dataclasses import dataclass

from deskhand.documents.html.layout import FURNITURE, Layout
from deskhand.documents.html.outline import PagePart

_PARAGRAPH_CHARS = 80
_BLOCK_COST_CHARS = 25
_TEASER_WORTH = 0.4
# Text counts for half when this much linked text stands between it and the title.
_FAR_LINK_CHARS = 1000


@dataclass(frozen=True)
class Story:
    """Holds two independent guesses at where the running text is."""

    part: PagePart
    """This part has the most paragraphs directly inside it."""
    run: range
    """These blocks in a row have the most prose beyond their links and short lines."""
    paragraph_chars: list[float]
    """This gives, for each block, how much of it counts as running text."""


def find_story(layout: Layout) -> Story:
    links = layout.links_before
    worths = [_worth(block) for block in layout.blocks]
    held: defaultdict[PagePart, float] = defaultdict(float)
    for block, worth in zip(layout.blocks, worths, strict=True):
        if worth:
            if layout.title:
                apart = abs(links[block.start] - links[layout.title.start])
                worth /= 1 + apart / _FAR_LINK_CHARS
            held[block] += worth * 0.9
            held[block.outer] += worth if block.element.tag not in ("div", "td") else worth * 0.8
            held[block.outer.outer] += worth * 0.4
    part = max(held, key=held.__getitem__, default=layout.densest)
    return Story(part, _best_run(layout.blocks, worths), worths)


def _worth(block: PagePart) -> float:
    plain = block.chars - block.link_chars
    if plain < _PARAGRAPH_CHARS or plain < block.link_chars or block.marks & FURNITURE:
        return 0
    is_teaser = block.card and block.card.link_chars and block.card.end - block.card.start < 8
    return plain * _TEASER_WORTH if is_teaser else plain


def _best_run(blocks: list[PagePart], worths: list[float]) -> range:
    best, best_gain = range(0), 0.0
    start, gain = 0, 0.0
    for block, worth in zip(blocks, worths, strict=True):
        gain += worth or -_BLOCK_COST_CHARS - block.link_chars
        if gain <= 0:
            start, gain = block.end, 0.0
        elif gain > best_gain:
            best, best_gain = range(start, block.end), gain
    return best
