"""Builds the visible part of a page as a plain tree, shallow enough for recursion."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADINGS = words("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | words(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset"
    " figcaption figure footer form header hgroup hr legend li main menu nav noscript ol p pre"
    " section summary table tbody td tfoot th thead tr ul"
)
_UNREAD = words(
    "-comment annotation annotation-xml audio canvas datalist embed head iframe input link map"
    " meta noembed noframes rp script source style svg template textarea title video"
)
_WRAPPERS = words("article b center div em font i main section span strong")
_FRAME_TAGS = words("footer header nav")
_CONTENT_TAGS = words("article main section")
_WRAPPER_DEPTH = 60
_DEEPEST = 90

_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE
)
_HIDING_CLASSES = words("hidden hide d-none is-hidden")
_MAY_HIDE = words("aria-hidden hidden style")
_SHOWN_WHEN_WIDE = re.compile(r"(?:\b(?:sm|md|lg|xl):|\bd-(?:sm|md|lg|xl)-)(?!hidden|none)")
_PANEL_CLASS = re.compile(r"accordion|collaps|tab-?pan|tabs?[-_]+content|faq|answer", re.IGNORECASE)
# A shorter <noscript> only asks for scripts to be turned on. A longer one is the page.
_NOSCRIPT_CHARS = 500
# A longer list of options is one of countries or months, not of sizes.
_LONGEST_CHOICE = 30
_OFTEN_NEEDLESS = words("noscript select")
# Options with more text than this are headlines or sections to jump to, and count as links.
_JUMP_MENU_CHARS = 200
_LEADS_AWAY = words("a select")

# A Chinese, Japanese or Korean character says about as much as three letters.
_DENSE_SCRIPT = re.compile("[\u3040-\u9fff\uac00-\ud7af]+")
_DENSE_WEIGHT = 3

Attributes = Mapping[str, str | None]


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: Attributes = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)
    chars: int = 0
    link_chars: int = 0
    images: int = 0
    has_blocks: bool = False

    def get(self, name: str) -> str:
        return self.attributes.get(name) or ""

    def elements(self) -> list["Element"]:
        return [child for child in self.children if not isinstance(child, str)]

    def descendants(self) -> Iterator["Element"]:
        """Yield every element below this one, in the page's order."""
        pending = self.children[::-1]
        while pending:
            child = pending.pop()
            if not isinstance(child, str):
                yield child
                pending += child.children[::-1]

    def text(self) -> str:
        if len(self.children) == 1:
            only = self.children[0]
            return only if isinstance(only, str) else only.text()
        return "".join([c if isinstance(c, str) else c.text() for c in self.children])

    def measure(self) -> None:
        """Count the text, given children that are already measured."""
        chars = link_chars = 0
        images = 1 if self.tag == "img" else 0
        has_blocks = False
        for child in self.children:
            if isinstance(child, str):
                text = child.strip()
                chars += len(text) if text.isascii() else _length(text)
            else:
                chars += child.chars
                link_chars += child.link_chars
                images += child.images
                has_blocks = has_blocks or child.has_blocks or child.tag in BLOCKS
        self.chars, self.images, self.has_blocks = chars, images, has_blocks
        is_link = self.tag in _LEADS_AWAY and _is_link(self.tag, self.attributes, chars)
        self.link_chars = chars if is_link else link_chars

    def without(self, unwanted: Callable[["Element"], bool]) -> "Element":
        """Return this tree without those elements, sharing what is unchanged. Code stays whole."""
        children = self.children
        for position, child in enumerate(self.children):
            if isinstance(child, str) or not child.children or child.tag in ("pre", "code"):
                continue
            kept = child.placeholder() if unwanted(child) else child.without(unwanted)
            if kept is not child:
                children = children.copy() if children is self.children else children
                children[position] = kept
        if children is self.children:
            return self
        copy = Element(self.tag, self.attributes, children)
        copy.measure()
        return copy

    def placeholder(self) -> "Element | str":
        """Return what keeps the element's neighbours apart, and a table's columns in line."""
        return Element(self.tag, self.attributes) if self.tag in BLOCKS else " "


def _length(text: str) -> int:
    """Return the length in letters, so that one threshold suits every script."""
    return len(text) + (_DENSE_WEIGHT - 1) * sum(map(len, _DENSE_SCRIPT.findall(text)))


def visible_tree(document: LexborHTMLParser, *, with_frame: bool = False) -> Element:
    if document.body is None:
        return Element("body")
    return _read(document.body, "body", {}, 0, with_frame, False)


def _read(
    source: LexborNode, name: str, own: Attributes, depth: int, with_frame: bool, in_code: bool
) -> Element:
    """Copy an element. This runs for every node of a page, so it measures as it goes."""
    children: list[Element | str] = []
    chars = link_chars = images = 0
    has_blocks = False
    # Spaces at a block's edge show nothing, and are a third of a page's nodes.
    at_edge = name in BLOCKS
    is_shallow = depth < _WRAPPER_DEPTH
    for node in source.iter(include_text=True) if is_shallow else _flattened(source, depth):
        tag = node and node.tag
        if node is None or (tag in _FRAME_TAGS and not with_frame and _is_frame(node)):
            children.append(Element("div"))
            has_blocks = at_edge = True
        elif tag == "-text":
            text = node.text_content or ""
            if shown := text.strip():
                chars += len(shown) if shown.isascii() else _length(shown)
            elif at_edge and not in_code:
                continue
            children.append(text)
            at_edge = False
        elif tag and tag not in _UNREAD:
            attributes = node.attributes
            if (attributes or tag == "dialog") and _is_hidden(node, tag, attributes):
                continue
            child = _read(node, tag, attributes, depth + 1, with_frame, in_code or tag == "pre")
            if tag in _OFTEN_NEEDLESS and _is_needless(child):
                continue
            children.append(child)
            chars += child.chars
            link_chars += child.link_chars
            images += child.images
            at_edge = tag in BLOCKS
            has_blocks = has_blocks or at_edge or child.has_blocks
    if name in _LEADS_AWAY and _is_link(name, own, chars):
        link_chars = chars
    return Element(name, own, children, chars, link_chars, images + (name == "img"), has_blocks)


def _flattened(source: LexborNode, depth: int) -> Iterator[LexborNode | None]:
    """Yield a deep node's children with wrappers opened, and None for each edge of a block."""
    pending: list[LexborNode | None] = [*reversed([*source.iter(include_text=True)])]
    while pending:
        node = pending.pop()
        tag = node and node.tag
        if node is None or tag == "-text" or (depth < _DEEPEST and tag not in _WRAPPERS):
            yield node
        elif tag and tag not in _UNREAD and not _is_hidden(node, tag, node.attributes):
            edge = [None] if tag in BLOCKS or tag == "br" else []
            pending += [*edge, *node.iter(include_text=True), *edge][::-1]


def _is_link(tag: str, attributes: Attributes, chars: int) -> bool:
    return "href" in attributes if tag == "a" else chars > _JUMP_MENU_CHARS


def reveal_title(document: LexborHTMLParser) -> bool:
    """Show the parts around the first title that a style hides. Return False if there are none."""
    node, found = document.css_first("h1"), False
    while node is not None:
        if node.tag == "div" and _HIDING_STYLE.search(node.attributes.get("style") or ""):
            del node.attrs["style"]
            found = True
        node = node.parent
    return found


def _is_frame(node: LexborNode) -> bool:
    """A site's menus hold much of a page's markup, so they are passed over unread."""
    if node.tag != "nav":
        outer = node.parent
        for _ in range(_DEEPEST):
            if outer is None:
                break
            if outer.tag in _CONTENT_TAGS or outer.attrs.get("role") == "main":
                return False
            outer = outer.parent if outer.tag != "body" else None
    return node.css_first("main, h1, article") is None


def _is_needless(element: Element) -> bool:
    if element.tag == "noscript":
        return element.chars < _NOSCRIPT_CHARS
    return sum(1 for _ in element.descendants()) > _LONGEST_CHOICE


def _is_hidden(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    if tag == "dialog":
        return "open" not in attributes
    classes = attributes.get("class") or ""
    if _MAY_HIDE.isdisjoint(attributes) and "hid" not in classes and "d-none" not in classes:
        return False
    hidden = (
        "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or ("style" in attributes and _HIDING_STYLE.search(attributes["style"] or ""))
        or (
            not _HIDING_CLASSES.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes)
        )
    )
    if not hidden:
        return False
    # A closed tab or a folded answer is a click away, and so part of what the page says.
    # React streams the parts of a page as hidden elements that a script then moves into place.
    return not (
        tag == "main"
        or attributes.get("hidden") == "until-found"
        or attributes.get("role") in ("tabpanel", "region", "main")
        or (attributes.get("id") or "").startswith("S:")
        or (tag in BLOCKS and _PANEL_CLASS.search(classes))
        or (attributes.get("aria-hidden") == "true" and tag == "div" and _holds_main(node))
    )


def _holds_main(node: LexborNode) -> bool:
    """While a dialog is open, pages hide all the rest from screen readers."""
    return node.css_first("main, h1") is not None
