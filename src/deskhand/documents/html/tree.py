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
                chars += len(child.strip())
            else:
                chars += child.chars
                link_chars += child.link_chars
                images += child.images
                has_blocks = has_blocks or child.has_blocks or child.tag in BLOCKS
        self.chars, self.images, self.has_blocks = chars, images, has_blocks
        self.link_chars = chars if self.tag == "a" and "href" in self.attributes else link_chars

    def without(self, unwanted: Callable[["Element"], bool]) -> "Element":
        """Return this tree without those elements, sharing what is unchanged. Code stays whole."""
        children = self.children
        for position, child in enumerate(self.children):
            if isinstance(child, str) or child.tag in ("pre", "code"):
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


def visible_tree(document: LexborHTMLParser, *, with_frame: bool = False) -> Element:
    body = Element("body")
    if document.body is None:
        return body
    # Each entry: where the children go, the next node to read, and what ends the element.
    stack: list[tuple[Element, LexborNode | None, Element | None]] = []
    parent, node, depth = body, document.body.first_child, 0
    while node is not None or stack:
        if node is None:
            finished = parent
            parent, node, boundary = stack.pop()
            if finished is not parent:
                depth -= 1
                _attach(finished, parent)
            elif boundary:
                parent.children.append(boundary)
        elif (tag := node.tag) == "-text":
            parent.children.append(node.text_content or "")
            node = node.next
        elif not tag or tag in _UNREAD or _is_hidden(node, tag, attributes := node.attributes):
            node = node.next
        elif tag in _FRAME_TAGS and not with_frame and depth < _DEEPEST and _is_frame(node):
            parent.children.append(Element("div"))
            node = node.next
        elif depth >= _WRAPPER_DEPTH and (depth >= _DEEPEST or tag in _WRAPPERS):
            boundary = Element("div") if tag in BLOCKS or tag == "br" else None
            parent.children += [boundary] if boundary else []
            stack.append((parent, node.next, boundary))
            node = node.first_child
        else:
            stack.append((parent, node.next, None))
            parent, node, depth = Element(tag, attributes, []), node.first_child, depth + 1
    body.measure()
    return body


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


def _attach(element: Element, parent: Element) -> None:
    element.measure()
    if element.tag == "noscript" and element.chars < _NOSCRIPT_CHARS:
        return
    if element.tag == "select" and sum(1 for _ in element.descendants()) > _LONGEST_CHOICE:
        return
    parent.children.append(element)


def _is_hidden(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    if tag == "dialog":
        return "open" not in attributes
    if not attributes:
        return False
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
