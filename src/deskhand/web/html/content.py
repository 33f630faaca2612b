"""Choose a page's main content, from its structure alone."""

from deskhand.web.html.furniture import Furniture, furniture_kind
from deskhand.web.html.tree import BLOCKS, HEADINGS, Element

# A block of this length counts as prose in full; a shorter one counts for less.
_PROSE_CHARS = 100
_LINK_WORTH = 0.1
# Whatever its name, an element with this share of the page's prose is not furniture.
_PROTECTED_SHARE = {Furniture.FRAME: 0.7, Furniture.ASIDE: 0.5, Furniture.COMMENTS: 0.9}
_RECALL_WEIGHT = 1.0
_LANDMARK_BONUS = 1.05
_TITLE_BONUS = 1.05
_LINK_LIST_SHARE = 0.8
_LISTING_LINK_SHARE = 0.3
# In so little text there is no telling content from the rest, and no gain in trying.
_SMALL_PAGE_CHARS = 600


def main_content(body: Element) -> Element:
    page = _without_furniture(body)
    if not page.chars:
        return body if body.chars else page
    if page.chars <= _SMALL_PAGE_CHARS:
        return page
    title = next((e for e in page.descendants() if e.tag == "h1" and e.chars), None)
    content = _densest(page, title)
    if title and title is not content and title not in content.descendants():
        content = Element("div", children=[title, content])
        content.measure()
    if content.link_chars < _LISTING_LINK_SHARE * content.chars:
        content = content.without(_is_link_list)
    return content


def _prose(root: Element) -> dict[Element, float]:
    """For each element, how much of its text reads as content: long runs that are not links."""
    worth: dict[Element, float] = {}

    def visit(element: Element, in_link: bool) -> float:
        in_link = in_link or element.link_chars == element.chars
        total, chars, link_chars = 0.0, element.chars, element.link_chars
        for child in element.elements():
            if child.chars and (child.has_blocks or child.tag in BLOCKS):
                total += visit(child, in_link)
                chars -= child.chars
                link_chars -= child.link_chars
        plain = 0 if in_link else chars - link_chars
        is_data = element.tag in ("td", "th", "dd", "dt", "pre") or element.tag in HEADINGS
        fullness = min(1.0, max(plain / _PROSE_CHARS, 0.7 if is_data else 0.2))
        linked_worth = fullness if plain > chars - plain else _LINK_WORTH
        worth[element] = total + plain * fullness + (chars - plain) * linked_worth
        return worth[element]

    visit(root, False)
    return worth


def _without_furniture(body: Element) -> Element:
    worth = _prose(body)
    furniture: set[Element] = set()

    def visit(parent: Element, in_content: bool) -> None:
        for element in parent.elements():
            kind = furniture_kind(element, in_content=in_content)
            if kind and not _is_misnamed(element, kind, worth.get(element, 0) / (worth[body] or 1)):
                furniture.add(element)
            elif element.chars and element.tag not in ("pre", "code"):
                visit(element, in_content or _is_landmark(element) or element.tag == "section")

    visit(body, False)
    return body.without(furniture.__contains__)


def _is_misnamed(element: Element, kind: Furniture, share: float) -> bool:
    if element.tag == "nav":
        return share > _PROTECTED_SHARE[kind] and element.link_chars < element.chars / 2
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


def _densest(page: Element, title: Element | None) -> Element:
    """The element that best balances holding all of the prose against holding nothing else."""
    worth = _prose(page)
    titled = _ancestors(page, title) if title else []

    def merit(element: Element) -> float:
        if element.tag not in _CONTAINERS and "-" not in element.tag:
            return 0.0
        balance = worth[element] / (element.chars + _RECALL_WEIGHT * worth[page])
        balance *= _LANDMARK_BONUS if _is_landmark(element) else 1
        return balance * (_TITLE_BONUS if element in titled else 1)

    return max(worth, key=merit)


_CONTAINERS = ("article", "body", "center", "div", "form", "main", "noscript", "section", "td")


def _ancestors(root: Element, target: Element) -> list[Element]:
    for child in root.elements():
        if child is target:
            return [root]
        if path := _ancestors(child, target):
            return [*path, root]
    return []


def _is_link_list(element: Element) -> bool:
    if element.tag == "button":
        return element.chars < 25 and "aria-expanded" not in element.attributes
    return (
        element.tag in ("div", "section")
        and element.has_blocks
        and element.link_chars > _LINK_LIST_SHARE * element.chars
    )
