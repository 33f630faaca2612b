"""Write a tree of elements as markdown."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from deskhand.documents.html.inline import (
    BOLD,
    ITALIC,
    PLAIN,
    Style,
    TextRun,
    as_paragraph,
    backticks_around,
    escape,
    write_inline,
)
from deskhand.documents.html.links import link_target
from deskhand.documents.html.tables import is_data_table, write_table
from deskhand.documents.html.tree import BLOCKS, HEADINGS, Element, words

_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_LINE_NUMBERS = re.compile(r"line-?no|line-?numbers?-rows|gutter|\bln[t]?\b")
_STRUCK_CLASS = re.compile(
    r"line-through|strike|(?:old|was)[-_]*price|price[-_]*(?:old|was)|compare[-_]?at", re.IGNORECASE
)
_PICTURE = re.compile(r"\.(?:avif|gif|jpe?g|png|webp)(?:$|\?)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"(?:-|1\.) ")
_NUMBER = re.compile(r"\d{1,8}")
_SET_APART = words("button label option select")
_EMPTY_WRAPPERS = words("div i span")
_CARD_CHARS = 300
_PRICE_CHARS = 30
_DEEPEST_INDENT = 12


@dataclass(frozen=True)
class _Page:
    base_url: str
    named_links: frozenset[str]
    """These references have a link with text, so a picture's link to them adds nothing."""


def write_markdown(root: Element, base_url: str) -> str:
    named = frozenset(e.get("href") for e in root.descendants() if e.tag == "a" and e.chars)
    writer = _Writer(_Page(base_url, named))
    writer.element(root, PLAIN)
    return "\n\n".join(writer.finish())


class _Writer:
    """Gathers blocks. With `one_line`, as in a heading or a cell, it gathers a single line."""

    def __init__(self, page: _Page, *, one_line: bool = False, indent: int = 0) -> None:
        self._page = page
        self._one_line = one_line
        self._indent = indent
        self._blocks: list[str] = []
        self._runs: list[TextRun] = []

    def finish(self) -> list[str]:
        self._end_paragraph()
        return self._blocks

    def element(self, element: Element, style: Style) -> None:
        tag = element.tag
        if not element.children and tag in _EMPTY_WRAPPERS:
            if tag == "div":
                self._boundary()
            return
        if element.attributes:
            style = _with_strike(element, style)
        if inline := _INLINE_WRITERS.get(tag):
            inline(self, element, style)
        elif tag not in BLOCKS:
            self.children(element, _styled(tag, style))
        else:
            self._boundary()
            write = None if self._one_line else _BLOCK_WRITERS.get(tag)
            (write or _Writer.children)(self, element, style)
            self._boundary()

    def children(self, element: Element, style: Style) -> None:
        after_element = False
        for child in element.children:
            if isinstance(child, str):
                if self._runs or not child.isspace():
                    self._runs.append((child.replace("\n", " "), style))
                after_element = False
                continue
            if child.tag in _SET_APART or (after_element and self._would_fuse(child, style)):
                self._runs.append((" ", style))
            self.element(child, style)
            if child.tag in _SET_APART:
                self._runs.append((" ", style))
            after_element = bool(child.attributes) or child.tag == "a"

    def _would_fuse(self, element: Element, style: Style) -> bool:
        """Adjacent labels are kept apart by a style sheet; the parts of a word or price are not."""
        if style.code or element.tag not in ("span", "a", "time") or not self._runs:
            return False
        before, after = self._runs[-1][0], element.text()
        if len(before) < 2 or len(after) < 2 or not before[-1].isalnum():
            return False
        return element.tag == "a" or after[0].isupper() or after[0].isdigit() or after[0] in "$€£"

    def _boundary(self) -> None:
        if self._one_line:
            self._runs.append(("\n", self._runs[-1][1] if self._runs else PLAIN))
        elif self._runs:
            self._end_paragraph()

    def _end_paragraph(self) -> None:
        runs, self._runs = self._runs, []
        if runs and any(text.strip() for text, _ in runs) and (text := write_inline(runs)):
            self._blocks.append(text if self._one_line else as_paragraph(text))

    def _line(self, element: Element, style: Style, separator: str) -> str:
        only = element.children[0] if len(element.children) == 1 else None
        if isinstance(only, str) and not element.attributes:  # Most cells of a table are so.
            return write_inline([(only.replace("\n", " "), style)])
        writer = _Writer(self._page, one_line=True)
        writer.children(element, _with_strike(element, style))
        return "".join(writer.finish()).replace("\n", separator)

    def _nested(self, element: Element, style: Style) -> list[str]:
        writer = _Writer(self._page, indent=self._indent + 1)
        writer.children(element, _with_strike(element, style))
        return writer.finish()

    def line_break(self, element: Element, style: Style) -> None:
        recent = [text for text, _ in self._runs[-2:] if text.strip(" \t")]
        if recent[-1:] == ["\n"]:
            self._boundary()
        else:
            self._runs.append(("\n", style))

    def link(self, element: Element, style: Style) -> None:
        reference = element.get("href")
        if not element.chars and reference in self._page.named_links:
            return
        if not element.chars and _PICTURE.search(reference):
            self.children(element, style)  # It only leads to a thumbnail's larger copy.
            return
        if reference.startswith("#") and element.text().strip(" \n\u200b") in ("", "#", "¶", "§"):
            return
        linked = style._replace(link=link_target(self._page.base_url, reference) or style.link)
        if not element.has_blocks or not linked.link:
            self.children(element, linked)
        elif element.chars > _CARD_CHARS or any(e.tag in HEADINGS for e in element.descendants()):
            self.children(_link_on_title(element), style)
        else:
            self._boundary()
            card = _Writer(self._page, one_line=True)
            card.children(element, linked)
            self._runs += card._runs
            self._boundary()

    def image(self, element: Element, style: Style) -> None:
        description = escape(" ".join(element.get("alt").split()), in_label=True)
        if not description or (style.link and self._runs and self._runs[-1][1].link == style.link):
            return
        source = link_target(self._page.base_url, element.get("data-src") or element.get("src"))
        self._runs.append((f"![{description}]({source})", style._replace(is_markdown=True)))

    def quotation(self, element: Element, style: Style) -> None:
        self._runs.append(("“", style))
        self.children(element, style)
        self._runs.append(("”", style))

    def choices(self, element: Element, style: Style) -> None:
        options = (" ".join(e.text().split()) for e in element.descendants() if e.tag == "option")
        self._runs.append((" / ".join(filter(None, options)), style))

    def formula(self, element: Element, style: Style) -> None:
        if source := element.get("alttext"):
            self._runs.append((source, style._replace(code=True)))
        else:
            self.children(element, style)

    def heading(self, element: Element, style: Style) -> None:
        if element.chars > _CARD_CHARS and element.has_blocks:
            self.children(element, style)  # The heading was never closed.
        elif text := self._line(element, style, " "):
            text = (
                f"{text[:-1]}\\#"
                if text.endswith("#") and not text.rstrip("#")[-1:].strip()
                else text
            )
            self._blocks.append(f"{'#' * int(element.tag[1])} {text}")

    def code_block(self, element: Element, style: Style) -> None:
        parts: list[str] = []
        _gather_code(element, parts)
        code = "".join(parts).replace("\xa0", " ").strip("\n").rstrip()
        if code:
            classes = " ".join(e.get("class") for e in (element, *element.elements()[:2]))
            language = _LANGUAGE.search(classes)
            fence = backticks_around(code, 3)
            self._blocks.append(f"{fence}{language[1] if language else ''}\n{code}\n{fence}")

    def block_quote(self, element: Element, style: Style) -> None:
        if self._indent >= _DEEPEST_INDENT:
            self.children(element, style)
        elif text := "\n\n".join(self._nested(element, style)):
            self._blocks.append(
                "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
            )

    def item_list(self, element: Element, style: Style) -> None:
        if self._indent >= _DEEPEST_INDENT:
            self.children(element, style)
            return
        items = _list_items(element)
        step = -1 if "reversed" in element.attributes else 1
        number = _number(element.get("start"), len(items) if step < 0 else 1)
        lines = []
        for item in items:
            number = _number(item.get("value"), number)
            if blocks := self._nested(item, style):
                marker = f"{max(number, 0)}. " if element.tag == "ol" else "- "
                lines.append(_list_item(marker, blocks))
            number += step
        if lines:
            self._blocks.append("\n".join(lines))

    def term(self, element: Element, style: Style) -> None:
        self.children(element, style._replace(emphasis=style.emphasis | BOLD))

    def table(self, element: Element, style: Style) -> None:
        if not is_data_table(element):
            self.children(element, style)
            return
        for caption in element.elements():
            if caption.tag == "caption":
                self.element(caption, style)
        if text := write_table(element, lambda cell: self._line(cell, style, "<br>")):
            self._blocks.append(text)


_Write = Callable[[_Writer, Element, Style], None]
_INLINE_WRITERS: dict[str, _Write] = {
    "a": _Writer.link,
    "br": _Writer.line_break,
    "img": _Writer.image,
    "math": _Writer.formula,
    "q": _Writer.quotation,
    "select": _Writer.choices,
}
_BLOCK_WRITERS: dict[str, _Write] = {
    **dict.fromkeys(HEADINGS, _Writer.heading),
    **dict.fromkeys(("ul", "ol", "menu"), _Writer.item_list),
    "blockquote": _Writer.block_quote,
    "dt": _Writer.term,
    "pre": _Writer.code_block,
    "table": _Writer.table,
}


def _styled(tag: str, style: Style) -> Style:
    match tag:
        case "b" | "strong":
            return style._replace(emphasis=style.emphasis | BOLD)
        case "i" | "em":
            return style._replace(emphasis=style.emphasis | ITALIC)
        case "s" | "del" | "strike":
            return style._replace(struck=True)
        case "sup" | "sub":
            return style._replace(script=tag)
        case "code" | "kbd" | "samp" | "tt":
            return style._replace(code=True)
    return style


def _with_strike(element: Element, style: Style) -> Style:
    if not element.attributes or not element.chars:
        return style
    # The class of a large element describes something inside it.
    by_class = element.chars < _PRICE_CHARS and _STRUCK_CLASS.search(element.get("class"))
    struck = by_class or "line-through" in element.get("style")
    return style._replace(struck=True) if struck else style


def _link_on_title(link: Element) -> Element:
    """Move a link around a whole card onto the card's heading or else its first text."""
    inside = [e for e in link.descendants() if e.chars and not e.has_blocks and e.tag in BLOCKS]
    title = next((e for e in inside if e.tag in HEADINGS), inside[0] if inside else None)
    if title:
        title.children = [Element("a", link.attributes, title.children, title.chars)]
    return link


def _gather_code(element: Element, parts: list[str]) -> None:
    for child in element.children:
        if isinstance(child, str):
            parts += [child] if child else []
        elif child.tag == "br":
            parts.append("\n")
        elif child.tag != "button" and not _LINE_NUMBERS.search(child.get("class")):
            _gather_code(child, parts)
            if child.tag in BLOCKS and parts and not parts[-1].endswith("\n"):
                parts.append("\n")


def _list_items(element: Element) -> list[Element]:
    """Return a list's items. As in a browser, a list directly inside belongs to the item before."""
    items: list[Element] = []
    for child in element.children:
        if isinstance(child, str):
            items += [Element("li", children=[child])] if child.strip() else []
        elif child.tag in ("ul", "ol") and items:
            items[-1].children.append(child)
        elif any(inner.tag == "li" for inner in child.elements()) and child.tag != "li":
            items += _list_items(child)
        elif child.children:
            items.append(child if child.tag == "li" else Element("li", children=[child]))
    return items


def _list_item(marker: str, blocks: list[str]) -> str:
    rest = (("\n" if _LIST_ITEM.match(block) else "\n\n") + block for block in blocks[1:])
    first, *others = (blocks[0] + "".join(rest)).split("\n")
    return "\n".join([marker + first, *(line and " " * len(marker) + line for line in others)])


def _number(text: str, default: int) -> int:
    return int(text) if _NUMBER.fullmatch(text) else default
