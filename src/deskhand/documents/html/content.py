"""Choose a page's main content, from its structure alone."""

from collections import defaultdict
from itertools import accumulate

from deskhand.documents.html.essentials import with_essentials
from deskhand.documents.html.features import describe
from deskhand.documents.html.forest import Forest
from deskhand.documents.html.layout import FURNITURE, Layout
from deskhand.documents.html.marks import Mark, marks_of
from deskhand.documents.html.outline import PagePart, is_block
from deskhand.documents.html.tree import Element

# In so little text there is no telling content from the rest, and no gain in trying.
_SMALL_PAGE_CHARS = 600
# With this much prose named as furniture and little else, the names are in doubt.
_MISNAMED_PROSE_CHARS = 2000
# So many blocks are a book or a register, like nothing that the forest was trained on.
_MOST_JUDGED_BLOCKS = 5000
_KIN_WEIGHT = 0.3
# This is under 1, because a reader loses more by a missing line than by a needless one.
_STRICTNESS = 0.9
_PICTURES_KEPT_SHARE = 0.7
_BUTTON_CHARS = 25


def main_content(layout: Layout, forest: Forest) -> Element:
    """Return the part worth reading. It is empty when the page has only its frame."""
    kept = {block for block in layout.blocks if not block.marks & FURNITURE}
    if not kept:  # The names have been misread.
        kept = {block for block in layout.blocks if not block.marks & (Mark.FRAME | Mark.ASIDE)}
    blocks = candidates(layout)
    is_small = sum([block.chars for block in kept]) <= _SMALL_PAGE_CHARS
    if is_small and sum([block.prose for block in blocks]) < _MISNAMED_PROSE_CHARS:
        return _prune(layout, kept)
    if 0 < len(blocks) <= _MOST_JUDGED_BLOCKS:
        chances = forest.chances(describe(layout, blocks), len(blocks))
        kept = with_essentials(layout, _best_selection(blocks, _smooth_chances(blocks, chances)))
    return _prune(layout, kept).without(_is_control)


def candidates(layout: Layout) -> list[PagePart]:
    """Return the blocks that are worth judging."""
    return [
        block
        for block in layout.blocks
        if block.chars
        and not block.marks & (Mark.FRAME | Mark.COPY)
        and not (block.marks & Mark.NAMED_FRAME and block.link_share > 0.5)
    ]


def _smooth_chances(blocks: list[PagePart], chances: list[float]) -> list[float]:
    """Draw together the chances of blocks that one line of a template wrote."""
    chars: defaultdict[int, float] = defaultdict(float)
    wanted: defaultdict[int, float] = defaultdict(float)
    for block, chance in zip(blocks, chances, strict=True):
        chars[block.path] += block.chars
        wanted[block.path] += block.chars * chance
    return [
        chance + _KIN_WEIGHT * (wanted[block.path] / chars[block.path] - chance)
        for block, chance in zip(blocks, chances, strict=True)
    ]


def _best_selection(blocks: list[PagePart], chances: list[float]) -> set[PagePart]:
    """Choose for the best expected F1: a block adds to it if its chance is over half of it.

    So the less sure the judgement of a page, the more of it is kept.
    """
    ranked = sorted(zip(chances, [block.chars for block in blocks], strict=True), reverse=True)
    hits = list(accumulate([chance * chars for chance, chars in ranked]))
    sizes = accumulate([chars for _, chars in ranked])
    least = _STRICTNESS * max([hit / (n + hits[-1]) for hit, n in zip(hits, sizes, strict=True)])
    return {block for block, chance in zip(blocks, chances, strict=True) if chance >= least}


def _prune(layout: Layout, kept: set[PagePart]) -> Element:
    """Cut the page's tree down in place to those blocks and the pictures among them."""
    before = layout.chars_before(kept)
    if layout.blocks and not kept:
        return Element("body")
    if layout.root.children:
        _prune_part(layout.root, kept, before)
    return layout.body


def _prune_part(part: PagePart, kept: set[PagePart], before: list[int]) -> None:
    share = (before[part.end] - before[part.start]) / (part.chars or 1)
    parts = iter(part.children)
    current: PagePart | None = None
    children: list[Element | str] = []
    for child in part.element.children:
        if isinstance(child, str) or not is_block(child):
            has_text = child.strip() if isinstance(child, str) else child.chars
            if has_text and not (current and current.is_loose):
                current = next(parts)
            is_kept = current in kept if current and current.is_loose else None
        elif child.chars:
            current = next(parts)
            is_kept = before[current.end] > before[current.start]
            if is_kept and current.children:
                _prune_part(current, kept, before)
        else:
            is_kept = False if marks_of(child, part.marks) & FURNITURE else None
        if is_kept or (is_kept is None and share > _PICTURES_KEPT_SHARE):
            children.append(child)
        else:
            children.append(" " if isinstance(child, str) else child.placeholder())
    part.element.children = children
    part.element.measure()


def _is_control(element: Element) -> bool:
    # A button that unfolds something carries its title.
    return (
        element.tag == "button"
        and element.chars < _BUTTON_CHARS
        and not element.get("aria-expanded")
    )
