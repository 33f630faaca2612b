"""Finds what is kept whatever the forest says, because a reader cannot do without it."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

from deskhand.documents.html.layout import FURNITURE, Layout
from deskhand.documents.html.marks import Mark
from deskhand.documents.html.outline import FEWEST_CARDS, PagePart
from deskhand.documents.html.tree import HEADINGS, words

_SHORT_PAGE_CHARS = 1500
_REACH_LINK_CHARS = 100
_LINE_CHARS = 120
_REPLY_CHARS = 80
_OFFER_CHARS = 400
_NAMED_OFFERS = 5
_CARD_CHARS = 600
_INTRODUCTION_CHARS = 1000
_SHORTEST_ARTICLE_CHARS = 250
_KEPT_CARDS_SHARE = 0.4
_STRUCTURED = words("dl pre table")
_NOT_TEXT = FURNITURE | Mark.CONTROL | Mark.NAMED_APPEAL | Mark.NAMED_CREDIT | Mark.NAMED_UNSEEN


def with_essentials(layout: Layout, chosen: set[PagePart]) -> set[PagePart]:
    kept = set(chosen)
    for rule in (
        _short_page,
        _offer,
        _specifications,
        _items,
        _rows_of_links,
        _gaps,
        _short_replies,
        _title,
        _headings,
    ):
        kept.update(rule(layout, kept))
    return kept


def _title(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    return [layout.title] if layout.title else []


def _short_page(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep the plain text when there is little of it, as far as the lists of links around it."""
    plain = [block for block in layout.blocks if _is_plain(block)]
    if sum([block.chars for block in plain]) > _SHORT_PAGE_CHARS:
        return []
    return _within_reach(layout, kept, [block for block in plain if not _is_in_teaser(block)])


def _within_reach(layout: Layout, kept: set[PagePart], blocks: list[PagePart]) -> list[PagePart]:
    """Return the blocks that no long run of links parts from the kept text."""
    if not kept or not blocks:
        return blocks
    links = layout.links_before
    edges = sorted([links[edge] for block in kept for edge in (block.start, block.end)])
    return [
        block
        for block in blocks
        if bisect_left(edges, links[block.start] - _REACH_LINK_CHARS)
        < bisect_right(edges, links[block.end] + _REACH_LINK_CHARS)
    ]


def _offer(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep a product's price, and the short lines around it that tell of stock and delivery."""
    title, price = layout.title, layout.offer
    if title is None or price is None:
        return []
    first, last = sorted((title.start, price.start))
    found = [b for b in layout.blocks[first:last] if b.chars < _LINE_CHARS and _is_plain(b)]
    room = _OFFER_CHARS
    for block in layout.blocks[last:]:
        if block.element.tag in HEADINGS and block not in (title, price):
            break
        if block.chars < _LINE_CHARS and _is_plain(block) and not _is_another_item(block, title):
            room -= block.chars
            if room < 0:
                break
            found.append(block)
    named = [b for b in layout.blocks[first:] if b.marks & Mark.NAMED_OFFER and _is_plain(b)]
    own = [b for b in named if b.chars < _LINE_CHARS and not _is_another_item(b, title)]
    return [price, *found, *own[:_NAMED_OFFERS]]


def _specifications(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep tables and code in the main text, and on a product's page its rows of names and
    values."""
    title = layout.title
    is_product = title is not None and (layout.offer is not None or layout.head.is_product)
    found = []
    for block in layout.blocks:
        if not _is_plain(block):
            continue
        if title and is_product and block.start > title.start:
            if block.element.tag in _STRUCTURED or _is_named_value(block):
                found.append(block)
        elif block.element.tag in _STRUCTURED and layout.densest.holds(block):
            found.append(block)
    return found


def _items(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep every item of a listing, each with its link and its price."""
    before = layout.chars_before(kept)
    top = layout.title.end if layout.title else 0
    found = []
    for part in layout.parts:
        if len(part.children) < FEWEST_CARDS:
            continue
        cards = [c for c in part.children if c.card is c and c.link_chars and c.chars < _CARD_CHARS]
        if len(cards) < FEWEST_CARDS or part.marks & FURNITURE:
            continue
        chars = sum([card.chars for card in cards])
        chosen = sum([before[card.end] - before[card.start] for card in cards])
        introduction = before[cards[0].start] - before[top]
        leads = part.end > top and introduction < _INTRODUCTION_CHARS
        are_goods = layout.offer is None and 2 * sum([c.prices > 0 for c in cards]) > len(cards)
        is_the_page = chars > before[-1] - chosen and cards[0].link_share < 1
        # After a text of some length, cards that stand apart from it are teasers.
        is_the_page &= introduction < _SHORTEST_ARTICLE_CHARS or _is_under_title(layout, part)
        if chosen > _KEPT_CARDS_SHARE * chars or (leads and (are_goods or is_the_page)):
            for card in cards:
                found += _gist(layout.blocks[card.start : card.end])
    return found


def _rows_of_links(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep a listing of one line for each item, if it follows the title and is most of the page."""
    if layout.title is None:
        return []
    chars, top = sum([block.chars for block in kept]), layout.title.end
    if chars > _INTRODUCTION_CHARS:
        return []
    links = layout.links_before
    return [
        row
        for part in layout.parts
        if part.link_chars > chars and part.start >= top and links[part.start] == links[top]
        if len(part.children) >= FEWEST_CARDS and _is_under_title(layout, part)
        for row in part.children
        if not row.children and row.link_chars and not row.marks & FURNITURE
    ]


def _is_under_title(layout: Layout, part: PagePart) -> bool:
    if layout.title is None or part.marks & Mark.MAIN:
        return True
    return layout.title.outer in (part, part.outer, part.outer.outer)


def _gist(card: list[PagePart]) -> list[PagePart]:
    blocks = [block for block in card if not block.marks & FURNITURE]
    links = [block for block in blocks if block.link_chars]
    name = max(links, key=lambda b: (b.marks & Mark.HEADING, b.link_chars), default=None)
    return [
        b for b in blocks if b is name or b.prices or b.marks & (Mark.HEADING | Mark.NAMED_OFFER)
    ]


def _gaps(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep the short paragraphs and lists of a text whose long ones are kept."""
    found = []
    for part in layout.parts:
        if not part.children:
            continue
        blocks = [child for child in part.children if not child.children]
        if 2 * sum([block.chars for block in blocks if block in kept]) > part.chars:
            found += [b for b in blocks if b.element.tag != "div" and _is_plain(b)]
            # A list of links under a heading is part of the text if the text goes on below it.
            last = max([block.start for block in blocks if block in kept])
            found += [
                block
                for above, block in pairwise(blocks)
                if above.element.tag in HEADINGS
                and block.element.tag in ("ul", "ol")
                and block.start < last
                and not block.marks & FURNITURE
            ]
    return found


def _short_replies(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep a post of a few words if its line of the template also wrote long ones that stay."""
    paths = {p.path for b in kept if b.card and b.chars > _REPLY_CHARS for p in (b, b.outer)}
    return [b for b in layout.blocks if b.card and b.path in paths and _is_reply(b)]


def _headings(layout: Layout, kept: set[PagePart]) -> list[PagePart]:
    """Keep the heading over anything that is kept."""
    found = []
    below: PagePart | None = None
    for block in reversed(layout.blocks):
        if block in kept:
            below = block
        elif block.element.tag in HEADINGS and not block.marks & FURNITURE:
            if below and block.outer.outer.holds(below) and below.start - block.start <= 2:
                is_over = below.element.tag not in HEADINGS or below.element.tag > block.element.tag
                found += [block] * is_over
                below = block if is_over else None
            else:
                below = None
    return found


def _is_plain(block: PagePart) -> bool:
    return not block.marks & _NOT_TEXT and block.link_share < 0.5


def _is_in_teaser(block: PagePart) -> bool:
    return block.card is not None and block.card.link_share > 0.5


def _is_reply(block: PagePart) -> bool:
    return block.chars <= _REPLY_CHARS and _is_plain(block)


def _is_another_item(block: PagePart, title: PagePart) -> bool:
    return bool(block.card and block.card.link_chars and not block.card.holds(title))


def _is_named_value(block: PagePart) -> bool:
    row = block.outer
    is_pair = row.end - row.start == 2 and row.chars < _LINE_CHARS and not row.link_chars
    return is_pair and row.card is row
