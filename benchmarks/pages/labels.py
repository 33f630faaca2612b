"""Turn a page's labelled text into a label for each of its blocks."""

from collections import Counter

from benchmarks.pages.scoring import words
from deskhand.documents.html.outline import PagePart, is_block
from deskhand.documents.html.tree import Element

_RUN_WORDS = 3


def block_words(block: PagePart) -> list[str]:
    return words(_spaced(block.element))


def shares_wanted(blocks: list[list[str]], label: str) -> list[float]:
    """How much of each block is in the label. Copies share what the label has of them."""
    wanted = Counter(_runs(words(label)))
    lines = Counter(tuple(words(line)) for line in label.splitlines())
    runs = _runs([word for block in blocks for word in block])
    present = Counter(runs)
    covered = [0.0] * (len(runs) + _RUN_WORDS)
    for start, run in enumerate(runs):
        if run in wanted:
            for position in range(start, start + _RUN_WORDS):
                covered[position] = max(covered[position], min(1, wanted[run] / present[run]))
    copies = Counter(map(tuple, blocks))
    shares, start = [], 0
    for block in map(tuple, blocks):
        by_runs = sum(covered[start : start + len(block)]) / (len(block) or 1)
        shares.append(max(by_runs, min(1, lines[block] / copies[block])))
        start += len(block)
    return shares


def _runs(text: list[str]) -> list[tuple[str, ...]]:
    return [tuple(text[n : n + _RUN_WORDS]) for n in range(len(text) - _RUN_WORDS + 1)]


def _spaced(element: Element | str) -> str:
    if isinstance(element, str):
        return element
    text = "".join(map(_spaced, element.children))
    return f" {text} " if is_block(element) or element.tag in ("a", "br") else text
