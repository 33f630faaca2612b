"""Describe each block in numbers that do not depend on the language of its text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from deskhand.documents.html.layout import FURNITURE, Layout
from deskhand.documents.html.marks import Mark
from deskhand.documents.html.outline import PagePart
from deskhand.documents.html.story import find_story

FeatureColumns = dict[str, Sequence[float] | float]
"""Each feature has a value for each block, or one for the whole page."""

# These tell the forest nothing that other features do not, and each one costs time.
_IDLE = Mark.FRAME | Mark.COPY | Mark.CELL | Mark.HEADER | Mark.EMPHASIS | Mark.TIME | Mark.LINK
_MARKS = {name.lower(): bit for name, bit in vars(Mark).items() if name.isupper() and bit & ~_IDLE}
_RANKS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_KINDS = {"pre": 5, "table": 4, "dl": 4, "ul": 3, "ol": 3, "p": 2, "span": 1}
_SENTENCE_ENDS = (".", "!", "?", "。", "।", "؟", '."', ".”", ".»", ".)")
_LABEL_CHARS = 60
_UNMARKED_SENTENCE_CHARS = 80


def describe(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    return (
        _of_text(blocks)
        | _of_marks(blocks)
        | _of_place(layout, blocks)
        | _of_story(layout, blocks)
        | _of_surroundings(layout, blocks)
        | _template_features(blocks)
        | _section_features(layout, blocks)
        | _of_page(layout, blocks)
    )


def _of_text(blocks: list[PagePart]) -> FeatureColumns:
    texts = [block.text for block in blocks]
    counts = Counter([text for text in texts if len(text) < _LABEL_CHARS])
    first = {block.text: block for block in reversed(blocks)}
    chars = [block.chars for block in blocks]
    links = [block.link_share for block in blocks]
    return {
        "chars": chars,
        "chars_after": [*chars[1:], 0],
        "links": links,
        "kind": [_KINDS.get(block.element.tag, 0) for block in blocks],
        "rank": [_RANKS.get(block.element.tag, 7) for block in blocks],
        "is_sentence": [text.endswith(_SENTENCE_ENDS) or _runs_on(text) for text in texts],
        "is_repeat": [first[block.text] is not block for block in blocks],
        "copies": [counts.get(text, 0) for text in texts],
    }


def _runs_on(text: str) -> bool:
    """Thai and Lao end a sentence with no mark, so there its length has to tell."""
    return len(text) > _UNMARKED_SENTENCE_CHARS and "\u0e00" <= text[-1] <= "\u0eff"


def _of_marks(blocks: list[PagePart]) -> FeatureColumns:
    marks = [block.marks for block in blocks]
    present = 0
    for each in marks:
        present |= each
    return {
        name: [each & bit != 0 for each in marks] if present & bit else 0
        for name, bit in _MARKS.items()
    }


def _of_place(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    before, densest = layout.prose_before, layout.densest
    total = before[-1] or 1
    title = layout.title or layout.blocks[densest.start]
    with_title = _common_ancestors(layout, title)
    return {
        "prose_passed": [before[block.start] / total for block in blocks],
        "blocks_from_title": [block.start - title.start for block in blocks],
        "prose_from_title": [before[block.start] - before[title.start] for block in blocks],
        "prose_with_title": [layout.prose_in(with_title[block]) / total for block in blocks],
        "steps_from_title": [title.depth - with_title[block].depth for block in blocks],
        "is_densest": [densest.start <= block.start < densest.end for block in blocks],
        "is_furniture": [block.marks & FURNITURE != 0 for block in blocks],
    }


def _of_story(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    """Describe where each block stands to the running text, and how many links lie between."""
    links, story = layout.links_before, find_story(layout)
    part, run = story.part, story.run
    text = [0, *accumulate(story.paragraph_chars)]
    total, last = text[-1] or 1, len(layout.blocks)
    title = (layout.title or part).start
    starts = [block.start for block in blocks]
    with_story = _common_ancestors(layout, part)
    return {
        "blocks_from_story": [_beyond(n, part.start, part.end - 1) for n in starts],
        "links_from_story": [_beyond(links[n], links[part.start], links[part.end]) for n in starts],
        "steps_from_story": [part.depth - with_story[block].depth for block in blocks],
        "steps_below_story": [block.depth - with_story[block].depth for block in blocks],
        "links_with_story": [with_story[block].link_share for block in blocks],
        "blocks_from_run": [_beyond(n, run.start, run.stop - 1) for n in starts],
        "links_from_title": [links[n] - links[title] for n in starts],
        "text_passed": [text[n] / total for n in starts],
        "text_just_before": [text[n] - text[max(n - 3, 0)] for n in starts],
        "text_just_after": [text[min(n + 4, last)] - text[n + 1] for n in starts],
        "story_chars": text[part.end] - text[part.start],
        "story_share": (text[part.end] - text[part.start]) / total,
        "story_links_from_title": links[part.start] - links[title],
        "run_share": (text[run.stop] - text[run.start]) / total,
        "page_links": layout.root.link_share,
    }


def _beyond(value: int, low: int, high: int) -> int:
    """Return how far the value is outside the bounds: negative below them, and 0 within."""
    return value - high if value > high else value - low if value < low else 0


def _common_ancestors(layout: Layout, target: PagePart) -> dict[PagePart, PagePart]:
    """Map each part to the smallest one that holds both it and the target."""
    meetings = {layout.root: layout.root}
    while target.parent:
        meetings[target], target = target, target.parent
    for part in layout.parts:
        if part not in meetings:
            meetings[part] = meetings[part.outer]
    return meetings


def _of_surroundings(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    total = layout.root.prose or 1
    columns: FeatureColumns = {}
    parts = blocks
    for name in ("parent", "second"):
        parts = [part.parent or part for part in parts]
        columns |= {
            f"{name}_share": [part.prose / total for part in parts],
            f"{name}_density": [part.prose / part.chars for part in parts],
            f"{name}_links": [part.link_chars / part.chars for part in parts],
            f"{name}_chars_per_image": [part.chars / (part.images + 0.1) for part in parts],
        }
    cards = [block.card for block in blocks]
    return columns | {
        "siblings": [len(block.outer.children) for block in blocks],
        "cards": [card.alike if card else 0 for card in cards],
        "card_links": [card.link_share if card else -1 for card in cards],
        "cards_share": [card.outer.chars / layout.root.chars if card else 0 for card in cards],
    }


def _template_features(blocks: list[PagePart]) -> FeatureColumns:
    """Describe the blocks that share a path: a text's paragraphs, or one line of every card."""
    counts = Counter([block.path for block in blocks])
    chars: defaultdict[int, int] = defaultdict(int)
    for block in blocks:
        chars[block.path] += block.chars
    total = sum(chars.values())
    return {
        "kin": [counts[block.path] for block in blocks],
        "kin_share": [chars[block.path] / total for block in blocks],
        "kin_chars": [chars[block.path] / counts[block.path] for block in blocks],
    }


def _section_features(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    """Describe the blocks under one heading, and the widest part that is not most of the page."""
    runs: list[list[PagePart]] = [[]]
    for block in blocks:
        if block.element.tag in _RANKS:
            runs.append([])
        runs[-1].append(block)
    density: list[float] = []
    size: list[float] = []
    for run in filter(None, runs):
        chars = sum([block.chars for block in run])
        density += [sum([block.prose for block in run]) / chars] * len(run)
        size += [chars] * len(run)
    branches = {layout.root: layout.root}
    for part in layout.parts[1:]:
        is_top = part.outer.prose > layout.root.prose / 2
        branches[part] = part if is_top else branches[part.outer]
    tops = [branches[block] for block in blocks]
    return {
        "section_density": density,
        "section_chars": size,
        "branch_share": [top.prose / (layout.root.prose or 1) for top in tops],
        "branch_links": [top.link_chars / top.chars for top in tops],
        "branch_block_chars": [top.chars / (top.end - top.start) for top in tops],
    }


def _of_page(layout: Layout, blocks: list[PagePart]) -> FeatureColumns:
    chars = sum([block.chars for block in blocks])
    return {
        "page_prose": layout.prose_before[-1],
        "page_density": layout.prose_before[-1] / chars,
        "page_prices": layout.root.prices / len(blocks),
        "page_in_cards": sum([block.chars for block in blocks if block.card]) / chars,
        "page_is_thread": layout.head.is_thread,
        "page_is_product": layout.head.is_product,
        "page_has_offer": layout.offer is not None,
        "page_is_article": layout.head.kind == "article",
        "densest_share": layout.prose_in(layout.densest) / (layout.prose_before[-1] or 1),
    }
