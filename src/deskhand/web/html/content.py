"""Choose a page's main content, from its structure alone."""

import re
from collections.abc import Callable

from deskhand.web.html.furniture import Furniture, declared_kind, likely_kind
from deskhand.web.html.tree import BLOCKS, HEADINGS, Element

# A block of this length counts as prose in full; a shorter one counts for less.
_PROSE_CHARS = 100
_LINK_WORTH = 0.1
# Whatever its name, an element with this share of the page's prose is not furniture.
_PROTECTED_SHARE = {
    Furniture.FRAME: 0.7,
    Furniture.ASIDE: 0.5,
    Furniture.LINKS: 0.5,
    Furniture.COMMENTS: 1.0,
}
_NAVIGATION_LINK_SHARE = 0.3
# With less prose than this beside them, comments are what the page is for.
_THREAD_OPENING_CHARS = 1000
_RATING_CHARS = 60
# Class names that would leave less than this share of the prose have been misread.
_LEAST_KEPT_SHARE = 0.1
_CARD_WORTH = 0.6
_FEWEST_CARDS = 4
_REPEAT_CHARS = 200
_LONGEST_CHOICE = 30
_NEAR_TITLE_CHARS = 300
_LANDMARK_BONUS = 1.15
_TITLE_BONUS = 1.05
_LINK_LIST_SHARE = 0.8
_LISTING_LINK_SHARE = 0.3
# In so little text there is no telling content from the rest, and no gain in trying.
_SMALL_PAGE_CHARS = 600
_CONTAINERS = ("article", "body", "center", "div", "form", "main", "noscript", "section", "td")

_PRICE = re.compile(r"[$£¥฿\u20a0-\u20bf]\s?\d|\d\s?[$£¥฿\u20a0-\u20bf]")

_Worth = dict[Element, float]


def main_content(body: Element) -> Element:
    """The part worth reading. It is empty when the page has only its frame."""
    worth = _prose(body)
    page = _without_furniture(body, worth, likely_kind)
    kept = worth if page is body else _prose(page)
    if kept[page] <= _LEAST_KEPT_SHARE * worth[body] and kept[page] < _THREAD_OPENING_CHARS:
        page = _without_furniture(body, worth, declared_kind)
        kept = _prose(page)
    if page.chars <= _SMALL_PAGE_CHARS:
        return page
    content = _densest(page, kept)
    is_listing = content.link_chars > _LISTING_LINK_SHARE * content.chars
    seen: set[str] = set()
    return content.without(
        lambda element: (
            _is_control(element)
            or (not is_listing and _is_link_list(element))
            or _is_repeat(element, seen)
        )
    )


def _prose(root: Element) -> dict[Element, float]:
    """For each element, how much of its text reads as content: long runs that are not links."""
    worth: dict[Element, float] = {}

    def visit(element: Element, in_link: bool, in_card: bool) -> float:
        in_link = in_link or element.link_chars == element.chars
        total, chars, link_chars = 0.0, element.chars, element.link_chars
        inner = element.elements() if element.has_blocks else ()
        blocks = [e for e in inner if e.chars and (e.has_blocks or e.tag in BLOCKS)]
        in_card = in_card or _are_cards(blocks)
        for child in blocks:
            total += visit(child, in_link, in_card)
            chars -= child.chars
            link_chars -= child.link_chars
        plain = 0 if in_link else chars - link_chars
        is_data = element.tag in ("td", "th", "dd", "dt", "pre") or element.tag in HEADINGS
        fullness = min(1.0, max(plain / _PROSE_CHARS, 0.7 if is_data else 0.2))
        linked_worth = fullness if plain > chars - plain else _LINK_WORTH
        if in_card:
            fullness, linked_worth = max(fullness, _CARD_WORTH), max(linked_worth, _CARD_WORTH)
        worth[element] = total + plain * fullness + (chars - plain) * linked_worth
        return worth[element]

    visit(root, False, False)
    return worth


def _are_cards(siblings: list[Element]) -> bool:
    """Products, posts or results: many alike, each of several parts, one of them a link."""
    if len(siblings) < _FEWEST_CARDS:
        return False
    cards = [e for e in siblings if e.has_blocks and e.link_chars and not _is_only_links(e, 1.0)]
    shapes = {(e.tag, *e.get("class").split()[:1]) for e in cards}
    return len(cards) >= _FEWEST_CARDS * len(shapes) > 0


def _without_furniture(
    body: Element, worth: _Worth, classify: Callable[[Element, bool], Furniture | None]
) -> Element:
    found: dict[Element, Furniture] = {}

    def visit(parent: Element, in_content: bool) -> None:
        for element in parent.elements():
            kind = classify(element, in_content)
            if kind and not _is_misnamed(element, kind, worth.get(element, 0) / (worth[body] or 1)):
                found[element] = kind
            elif element.chars and element.tag not in ("pre", "code"):
                visit(element, in_content or _is_landmark(element) or element.tag == "section")

    visit(body, False)
    rest = worth[body] - sum(worth.get(element, 0) for element in found)
    comments = [element for element, kind in found.items() if kind is Furniture.COMMENTS]
    if rest < min(_THREAD_OPENING_CHARS, sum(worth.get(element, 0) for element in comments)):
        for element in comments:
            del found[element]
            visit(element, True)
        found = {e: kind for e, kind in found.items() if kind is not Furniture.COMMENTS}
    return body.without(found.__contains__)


def _is_misnamed(element: Element, kind: Furniture, share: float) -> bool:
    if element.tag == "nav":
        return share > _PROTECTED_SHARE[kind] and element.link_chars < element.chars / 2
    if kind is Furniture.LINKS and element.link_chars < _NAVIGATION_LINK_SHARE * element.chars:
        return True
    if kind is Furniture.COMMENTS and element.chars < _RATING_CHARS:
        return any(map(str.isdigit, element.text()))  # a rating or a count
    if share > _PROTECTED_SHARE[kind]:
        return True
    return element.has_blocks and any(
        inner.tag == "main" or (inner.tag == "h1" and inner.chars > inner.link_chars)
        for inner in element.descendants()
    )


def _is_landmark(element: Element) -> bool:
    return (
        element.tag in ("main", "article")
        or element.get("role") == "main"
        or element.get("itemprop") == "articleBody"
    )


def _densest(page: Element, worth: _Worth) -> Element:
    """The element that best balances holding all of the prose against holding nothing else."""
    title = next((e for e in page.descendants() if e.tag == "h1" and e.chars), None)
    titled = _ancestors(page, title) if title else []

    def merit(element: Element) -> float:
        if element.tag not in _CONTAINERS and "-" not in element.tag:
            return 0.0
        balance = worth[element] / (element.chars + worth[page])
        balance *= _LANDMARK_BONUS if _is_landmark(element) else 1
        return balance * (_TITLE_BONUS if element in titled else 1)

    best = max(worth, key=merit)
    if title is None or best in titled or best in title.descendants():
        return best
    # What stands between a title and its text is short but telling: a price, a date.
    shared = next(element for element in _ancestors(page, best) if element in titled)
    if shared.chars - best.chars <= _NEAR_TITLE_CHARS:
        return shared
    beside = [e for e in titled[: titled.index(shared)] if e.chars <= _NEAR_TITLE_CHARS]
    joined = Element("div", children=[beside[-1] if beside else title, best])
    joined.measure()
    return joined


def _ancestors(root: Element, target: Element) -> list[Element]:
    """From the target's parent up to the root."""
    for child in root.elements():
        if child is target:
            return [root]
        if path := _ancestors(child, target):
            return [*path, root]
    return []


def _is_control(element: Element) -> bool:
    if element.tag == "select":
        return len(element.elements()) > _LONGEST_CHOICE
    # A button that unfolds something carries its title.
    return element.tag == "button" and element.chars < 25 and not element.get("aria-expanded")


def _is_repeat(element: Element, seen: set[str]) -> bool:
    """Pages often hold a part twice, for narrow screens and for wide ones."""
    if element.tag not in ("div", "section") or not _REPEAT_CHARS < element.chars < 50_000:
        return False
    if any(child.chars == element.chars for child in element.elements()):
        return False  # only a wrapper: its child is judged
    text = "".join(element.text().split())
    repeated = text in seen
    seen.add(text)
    return repeated


def _is_link_list(element: Element) -> bool:
    return (
        element.tag in ("div", "section")
        and element.has_blocks
        and _is_only_links(element, _LINK_LIST_SHARE)
    )


def _is_only_links(element: Element, share: float) -> bool:
    """A product's card may be one large link, but unlike a menu it has a price."""
    return element.link_chars >= share * element.chars > 0 and not _PRICE.search(element.text())
