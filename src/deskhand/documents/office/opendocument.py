"""Reads ODT, ODS and ODP. A cell holds its text as it is shown, so no format has to be applied."""

import math
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from xml.etree.ElementTree import Element

from deskhand import limits
from deskhand.documents.office.equations import math_ml
from deskhand.documents.office.opendocument_numbering import Counter
from deskhand.documents.office.package import DEEPEST_STYLE, Package, whole_number
from deskhand.documents.office.white_text import bare_in_opendocument
from deskhand.documents.office.writing import (
    WIDEST_TABLE,
    Run,
    write_blocks,
    write_link,
    write_paragraph,
    write_runs,
    write_table,
    write_unread,
)
from deskhand.documents.workbook import HasPassword
from deskhand.errors import ContentTooLarge

_NOT_SHOWN = {"tracked-changes", "annotation", "notes", "forms", "title", "desc", "number"}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_SPACE = re.compile(r"[\n\t]")
_SHAPES = ("frame", "custom-shape", "g", "rect", "ellipse")
_LENGTH = re.compile(r"(-?\d*\.?\d+)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}
_Row = list[list[str]]


def read_opendocument(package: Package) -> str:
    if package.tree("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise HasPassword
    return write_blocks(_Document(package).read())


class _Document:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._content, self._shared = package.tree("content.xml"), package.tree("styles.xml")
        styles = [*self._shared.iterfind("styles/*"), *self._content.iterfind("automatic-styles/*")]
        self._styles = {each.get("name"): each for each in styles if each.tag == "style"}
        self._list_styles = {each.get("name"): each for each in styles if each.tag == "list-style"}
        self._outline, self._headings = self._shared.find("styles/outline-style"), Counter()
        self._counters: dict[str | None, Counter] = {}
        """These are by the id of a list, and by the name of its style."""
        self._notes: list[str] = []
        self._boxes: list[str] = []
        self._cells_left = limits.FETCH_BYTES // 4
        self._has_white_text = False

    def read(self) -> Iterator[str]:
        for sheet in self._content.iterfind("body/spreadsheet/table"):
            if self._settings(sheet, "table-properties").get("display") != "false":
                blocks = write_table(self._rows(sheet)) + self._blocks(sheet.findall("shapes"))
                yield from [f"## {sheet.get('name', '')}", *blocks] if any(blocks) else []
        for number, slide in enumerate(self._content.iterfind("body/presentation/page"), 1):
            if self._settings(slide, "drawing-page-properties").get("visibility") != "hidden":
                yield from [f"[Slide {number}]", *self._blocks(self._on_slide(slide))]
        yield from self._blocks(self._content.findall("body/drawing"))
        if text := self._content.findall("body/text"):
            yield from self._blocks(text)
            yield from self._notes
            margins = self._blocks(self._shared.findall("master-styles/master-page"))
            yield from (block for block in dict.fromkeys(margins) if not block.isdecimal())
        if self._has_white_text:
            yield write_unread("white text")

    @cached_property
    def _on_bare_paper(self) -> set[Element]:
        return bare_in_opendocument(self._content, self._shared, self._with_bases)

    def _on_slide(self, slide: Element) -> list[Element]:
        """Authors park notes and old prices beside the slide, where no audience sees them."""
        masters = {each.get("name"): each for each in self._shared.iter("master-page")}
        layout = masters.get(slide.get("master-page-name"), slide).get("page-layout-name")
        for each in self._shared.iter("page-layout"):
            if each.get("name") == layout and len(each):
                return list(_shapes_on(slide, each[0]))
        return [slide]

    def _with_bases(self, element: Element) -> list[Element]:
        styles: list[Element] = []
        name = element.get("style-name", "")
        while len(styles) < DEEPEST_STYLE and (style := self._styles.get(name)) is not None:
            styles.append(style)
            name = style.get("parent-style-name", "")
        return styles

    def _settings(self, element: Element, kind: str) -> dict[str, str]:
        groups = (each for style in self._with_bases(element)[::-1] for each in style.findall(kind))
        return {name: setting for group in groups for name, setting in group.items()}

    def _blocks(self, elements: Element | list[Element]) -> list[str]:
        blocks = []
        for element in elements:
            if element.tag in _NOT_SHOWN or element.get("display") in ("none", "false"):
                continue
            if element.tag in ("p", "h"):
                blocks += self._paragraph(element)
            elif element.tag == "list":
                blocks += self._list(element, self._counter(element), None, 1)
            elif element.tag == "table":
                blocks += write_table(self._rows(element))
            elif element.tag == "frame":
                blocks += self._frame(element)
            else:
                blocks += self._blocks(element)
        return [block for block in blocks if block]

    def _frame(self, frame: Element) -> list[str]:
        """A frame's later children are only pictures of its first."""
        for shown in frame[:1]:
            if shown.tag == "object":
                part = posixpath.normpath(f"{shown.get('href', '')}/content.xml")
                if (inner := self._package.tree(part)).tag == "math":
                    return [math_ml(inner)]
                is_chart = inner.find("body/chart") is not None
                return [write_unread("chart" if is_chart else "embedded object")]
            if shown.tag in ("image", "object-ole", "plugin"):
                description = frame.findtext("desc") or frame.findtext("title")
                thing = "image" if shown.tag == "image" else "embedded object"
                return [write_unread(thing, description), *self._blocks(shown)]
        blocks = self._blocks(frame[:1])
        return (
            [write_paragraph(" ".join(blocks), heading=2)]
            if frame.get("class") == "title"
            else blocks
        )

    def _counter(self, element: Element) -> Counter:
        style = element.get("style-name")
        goes_on = style if element.get("continue-numbering") == "true" else ""
        counter = self._counters.get(element.get("continue-list", goes_on)) or Counter()
        self._counters[element.get("id")] = self._counters[style] = counter
        return counter

    def _list(
        self, items: Element, counter: Counter, style: Element | None, level: int
    ) -> list[str]:
        style, blocks = self._list_styles.get(items.get("style-name"), style), []
        for item in items:
            for index, child in enumerate(item):
                if child.tag == "list":
                    blocks += self._list(child, counter, style, level + 1)
                elif index == 0 and item.tag == "list-item" and child.tag in ("p", "h"):
                    label = counter.next_label(style, level, item.get("start-value"))
                    blocks += self._paragraph(child, label, level - 1)
                else:
                    blocks += self._blocks([child])
        return blocks

    def _paragraph(self, paragraph: Element, label: str = "", depth: int = 0) -> list[str]:
        outer, self._boxes = self._boxes, []
        text = write_runs(self._runs(paragraph, {}))
        boxes, self._boxes = self._boxes, outer
        heading = int(any(style.get("name") == "Title" for style in self._with_bases(paragraph)))
        if paragraph.tag == "h":
            heading = whole_number(paragraph.get("outline-level"), 1)
            if not label and paragraph.get("is-list-header") != "true":
                label = self._headings.next_label(
                    self._outline, heading, paragraph.get("start-value")
                )
        return [write_paragraph(text, label, depth, heading), *boxes]

    def _runs(self, element: Element, inherited: dict[str, str]) -> Iterator[Run]:
        settings = inherited | self._settings(element, "text-properties")
        position = settings.get("text-position", "0").split()[0].rstrip("%")
        shift = -1 if position.startswith(("sub", "-")) else int(position != "0")
        is_struck = settings.get("text-line-through-style", "none") != "none"
        is_shown = settings.get("display") != "none" and element.get("is-hidden") != "true"
        is_white = (
            settings.get("color", "").lower() == "#ffffff"
            and settings.get("use-window-font-color") != "true"
            and element in self._on_bare_paper
        )

        def run_of(text: str | None) -> Run:
            text = _SPACE.sub(" ", text or "") if is_shown else ""
            if is_white and text.strip():
                self._has_white_text, text = True, " "
            return Run(text, shift, is_struck)

        yield run_of(element.text)
        for child in element:
            if child.tag in _NOT_SHOWN or not is_shown:
                pass
            elif child.tag == "a":
                yield Run(
                    write_link(write_runs(self._runs(child, settings)), child.get("href", ""))
                )
            elif child.tag == "note":
                mark = f"[^{len(self._notes) + 1}]"
                self._notes.append(f"{mark}: {' '.join(self._blocks(child.findall('note-body')))}")
                yield Run(mark)
            elif child.tag in _SHAPES and child.get("anchor-type") == "as-char":
                yield Run(f" {' '.join(self._blocks([child]))} ")
            elif child.tag in _SHAPES:
                self._boxes += self._blocks([child])
            else:
                yield Run(_CHARACTERS.get(child.tag, ""))
                yield from self._runs(child, settings)
            yield run_of(child.tail)

    def _rows(self, table: Element) -> list[_Row]:
        """A sheet repeats its last empty row and column to its very end, so those are skipped."""
        hidden, at = set[int](), 0
        for column in _parts(table, "table-column"):
            times = min(whole_number(column.get("number-columns-repeated"), 1), WIDEST_TABLE)
            hidden.update(() if _is_visible(column) else range(at, at + times))
            at += times
        rows: list[_Row] = []
        merges: dict[int, tuple[int, list[str]]] = {}
        number = 0
        for row in _parts(table, "table-row"):
            cells = self._cells(row, number, merges)
            times = whole_number(row.get("number-rows-repeated"), 1)
            number += times
            if any(cells) and _is_visible(row):
                self._cells_left -= times * len(cells)
                if self._cells_left < 0:
                    raise ContentTooLarge("The table has too many cells to read. Split it up.")
                rows += [[cell for at, cell in enumerate(cells) if at not in hidden]] * times
        return rows

    def _cells(self, row: Element, number: int, merges: dict[int, tuple[int, list[str]]]) -> _Row:
        """`merges` has for each column the last row that a merged cell covers, and its blocks."""
        cells: _Row = []
        at = 0
        for cell in (each for each in row if each.tag.endswith("table-cell")):
            times = whole_number(cell.get("number-columns-repeated"), 1)
            found: _Row = []
            if cell.tag == "covered-table-cell":
                covering = (
                    merges.get(n, (-1, [])) for n in range(at, min(at + times, WIDEST_TABLE))
                )
                found = [blocks if number <= last else [] for last, blocks in covering]
            elif blocks := self._blocks(cell):
                if at + times > WIDEST_TABLE:
                    raise ContentTooLarge(
                        f"The table has over {WIDEST_TABLE} columns. Split it up."
                    )
                found = [blocks, *(list(blocks) for _ in range(times - 1))]
                last = number + whole_number(cell.get("number-rows-spanned"), 1) - 1
                width = min(whole_number(cell.get("number-columns-spanned"), 1), WIDEST_TABLE)
                merges.update(dict.fromkeys(range(at, at + width), (last, blocks)))
            if found:
                cells += [[] for _ in range(at - len(cells))] + found
            at += times
        return cells


def _shapes_on(group: Element, page: Element) -> Iterator[Element]:
    for shape in group:
        if shape.tag == "g":
            yield from _shapes_on(shape, page)
        elif not (
            _is_outside(shape, page, "x", "width") or _is_outside(shape, page, "y", "height")
        ):
            yield shape


def _is_outside(shape: Element, page: Element, axis: str, side: str) -> bool:
    start = _points(shape.get(axis))
    return start + _points(shape.get(side)) < 0 or start > _points(page.get(f"page-{side}"))


def _points(length: str | None) -> float:
    """A length that is missing is NaN, so no comparison puts its shape off the slide."""
    found = _LENGTH.fullmatch(length or "")
    return float(found[1]) * _POINTS[found[2]] if found else math.nan


def _parts(table: Element, tag: str) -> Iterator[Element]:
    """Yield a table's rows or columns, which may be in groups."""
    for child in table:
        if child.tag == tag:
            yield child
        elif child.tag.endswith(("-group", "-rows", "-columns")):
            yield from _parts(child, tag)


def _is_visible(row_or_column: Element) -> bool:
    return row_or_column.get("visibility", "visible") == "visible"
