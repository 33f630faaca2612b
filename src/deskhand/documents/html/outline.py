"""Splits a page into nested parts, whose leaves are blocks that are kept or left out whole."""

import re
from collections import Counter
from dataclasses import dataclass, field

from deskhand.documents.html.marks import Mark, marks_of
from deskhand.documents.html.tables import is_data_table
from deskhand.documents.html.tree import BLOCKS, HEADINGS, Element, words

# A block of this length counts as prose in full; a shorter one counts for less.
_PROSE_CHARS = 100
_LINK_WORTH = 0.1
FEWEST_CARDS = 3
_LABEL_CHARS = 300
_DATA = HEADINGS | words("dd dl dt pre table td th")
_CURRENCY = r"[$£¥฿\u20a0-\u20bf]|\b(?:AED|AUD|CAD|CHF|EUR|GBP|INR|PLN|RUB|THB|USD|Rs\.?)"
_CURRENCY_AFTER = r"(?:руб|р\.|грн|тг|сум|лв|zł|Kč|kr\b|Ft\b|lei\b|TL\b|đ|บาท|円|元|원)"
_PRICE = re.compile(rf"(?:{_CURRENCY})\s*\d|\d\s*(?:{_CURRENCY}|{_CURRENCY_AFTER})")
_DIGIT = re.compile(r"\d")


@dataclass(slots=True, eq=False)
class PagePart:
    """A part is an element together with the wrappers that add no text to it."""

    element: Element
    parent: "PagePart | None"
    start: int
    """`start` and `end` tell which of the page's blocks are in it."""
    end: int = 0
    shape: str = ""
    path: int = 0
    """The path is equal for the parts that a template wrote with the same line."""
    depth: int = 0
    own_marks: int = 0
    marks: int = 0
    """These are its own marks and those of all that it is in."""
    chars: int = 0
    link_chars: int = 0
    images: int = 0
    prose: float = 0
    prices: int = 0
    text: str = ""
    is_loose: bool = False
    """A loose part is only the text that stands between its element's blocks."""
    card: "PagePart | None" = None
    """A card is the nearest part, from itself upwards, that is one of several alike."""
    alike: int = 0
    children: list["PagePart"] = field(default_factory=list)

    @property
    def outer(self) -> "PagePart":
        return self.parent or self

    @property
    def link_share(self) -> float:
        return self.link_chars / (self.chars or 1)

    def holds(self, other: "PagePart") -> bool:
        return self.start <= other.start and other.end <= self.end


class Outline:
    def __init__(self, body: Element) -> None:
        self.parts: list[PagePart] = []
        """Each part comes before those inside it."""
        self.blocks: list[PagePart] = []
        self.root = self._read(body, None, 0)

    def _read(self, element: Element, parent: PagePart | None, marks: int) -> PagePart:
        part = PagePart(
            element, parent, len(self.blocks), chars=element.chars, images=element.images
        )
        self.parts.append(part)
        part.shape = element.tag
        if classes := element.attributes.get("class"):
            part.shape += classes.lstrip().partition(" ")[0].rstrip("0123456789")
        if parent:
            part.path, part.depth = hash((parent.path, part.shape)), parent.depth + 1
        own = marks_of(element, marks) if parent else 0
        inner: list[Element] = []
        while element.has_blocks:
            inner = _inner_blocks(element)
            if len(inner) != 1 or inner[0].chars < element.chars:
                break
            element, inner = inner[0], []
            own |= marks_of(element, marks | own)
        part.element, part.own_marks, part.marks = element, own, marks | own
        part.link_chars = part.chars if part.marks & Mark.LINK else element.link_chars
        if inner:
            self._read_children(part, inner)
            _sum_up(part)
        else:
            self._add_block(part, element)
        part.end = len(self.blocks)
        return part

    def _read_children(self, part: PagePart, inner: list[Element]) -> None:
        has_loose_text = sum([child.chars for child in inner]) < part.chars
        loose: list[Element | str] = []
        for child in part.element.children if has_loose_text else inner:
            if isinstance(child, str) or not (child.chars and is_block(child)):
                loose.append(child)
                continue
            if loose:
                self._add_loose(part, loose)
                loose = []
            part.children.append(self._read(child, part, part.marks))
        if loose:
            self._add_loose(part, loose)

    def _add_loose(self, parent: PagePart, children: list[Element | str]) -> None:
        element = Element("span", children=children)
        element.measure()
        if not element.chars:
            return
        part = PagePart(element, parent, len(self.blocks), len(self.blocks) + 1, is_loose=True)
        part.path, part.depth, part.marks = parent.path + 1, parent.depth + 1, parent.marks
        part.chars, part.images = element.chars, element.images
        part.link_chars = part.chars if part.marks & Mark.LINK else element.link_chars
        self.parts.append(part)
        parent.children.append(part)
        self._add_block(part, element)

    def _add_block(self, part: PagePart, element: Element) -> None:
        self.blocks.append(part)
        text = part.text = element.text().strip()
        plain = part.chars - part.link_chars
        fullness = min(1.0, max(plain / _PROSE_CHARS, 0.7 if element.tag in _DATA else 0.2))
        linked_worth = fullness if plain > part.link_chars else _LINK_WORTH
        part.prose = plain * fullness + part.link_chars * linked_worth
        if part.chars < _LABEL_CHARS and _DIGIT.search(text):
            part.prices = int(bool(_PRICE.search(text)))
        # A block that is all one link, button or label is what that element says it is.
        while part.chars < _LABEL_CHARS and element.tag != "pre":
            for child in element.children:
                if not isinstance(child, str) and child.chars == part.chars > 0:
                    element = child
                    part.own_marks |= marks_of(child, part.marks)
                    break
            else:
                break
        part.marks |= part.own_marks


def _sum_up(part: PagePart) -> None:
    for child in part.children:
        part.prose += child.prose
        part.prices += child.prices
    if len(part.children) >= FEWEST_CARDS:
        shapes = Counter([child.shape for child in part.children if child.children])
        for child in part.children:
            child.alike = shapes.get(child.shape, 0) if child.children else 0
            child.card = child if child.alike >= FEWEST_CARDS else None


def is_block(element: Element) -> bool:
    return element.has_blocks or element.tag in BLOCKS


def _inner_blocks(element: Element) -> list[Element]:
    if element.tag != "div" and _is_whole(element):
        return []
    return [
        child
        for child in element.children
        if not isinstance(child, str) and child.chars and (child.has_blocks or child.tag in BLOCKS)
    ]


def _is_whole(element: Element) -> bool:
    """Code, a table or a plain list would mislead with some of its lines missing."""
    tag = element.tag
    if tag in ("ul", "ol", "dl"):
        return not any(item.has_blocks for item in element.elements())
    if tag == "table":
        return is_data_table(element) and all(e.tag != "table" for e in element.descendants())
    return tag == "pre" or (tag in HEADINGS and element.chars < _LABEL_CHARS)
