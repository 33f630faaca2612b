"""Reads a DOCX as Word prints it: with tracked changes accepted, and no hidden text or comments."""

from collections.abc import Iterator
from functools import cached_property
from xml.etree.ElementTree import Element

from deskhand.documents.notation import SYMBOL_FONT_SIGNS
from deskhand.documents.office.docx_numbering import Numbering
from deskhand.documents.office.equations import office_math
from deskhand.documents.office.package import DEEPEST_STYLE, Package, value, whole_number
from deskhand.documents.office.white_text import bare_in_docx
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

_REMOVED = ("del", "moveFrom")
_OFF = ("0", "false", "off")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SHIFTS = {"superscript": 1, "subscript": -1}
_UNREAD = {
    "chart": "chart",
    "relIds": "diagram",
    "OLEObject": "embedded object",
    "blip": "image",
    "imagedata": "image",
}
_BODY_TEXT_LEVEL = 9


def read_docx(package: Package) -> str:
    return write_blocks(_Document(package).read())


class _Document:
    def __init__(self, package: Package) -> None:
        self._package, self._main = package, package.find("word/document")
        self._styles = {each.get("styleId"): each for each in self._tree("styles").iter("style")}
        self._numbering = Numbering(self._tree("numbering"))
        self._links = package.links(self._main)
        self._notes: dict[tuple[str, str], str] = {}
        self._boxes: list[str] = []
        """These are the blocks of the text boxes in the paragraph that is being read."""
        self._fields: list[bool] = []
        """Each open field is True until its code has ended and its result begins."""
        self._body = package.tree(self._main)
        self._has_white_text = False

    def _tree(self, kind: str) -> Element:
        parts = self._package.linked(self._main, kind)
        return self._package.tree(parts[0] if parts else f"word/{kind}.xml")

    def read(self) -> Iterator[str]:
        body, links = self._body, self._links
        yield from self._blocks(body)
        for kind in ("footnote", "endnote"):
            self._links = self._package.links(f"word/{kind}s.xml")
            for note in self._tree(f"{kind}s"):
                if mark := self._notes.get((kind, note.get("id", ""))):
                    yield f"{mark}: {' '.join(self._blocks(note))}"
        margins: list[str] = []
        # Word keeps a first or even page's header after it is switched off.
        is_used = {
            "first": any(each.get("val") not in _OFF for each in body.iter("titlePg")),
            "even": _is_on(_settings(".", [self._tree("settings")]), "evenAndOddHeaders"),
        }
        references = [
            each
            for each in (*body.iter("headerReference"), *body.iter("footerReference"))
            if is_used.get(each.get("type", ""), True)
        ]
        for _, part in dict.fromkeys(
            links.get(each.get("r-id", ""), ("", "")) for each in references
        ):
            self._links = self._package.links(part)
            margins += self._blocks(self._package.tree(part))
        yield from (block for block in dict.fromkeys(margins) if not block.isdecimal())
        if self._has_white_text:
            yield write_unread("white text")

    @cached_property
    def _on_bare_paper(self) -> set[Element]:
        def styles(element: Element) -> list[Element]:
            paths = ("rPr/rStyle", "pPr/pStyle", "tblPr/tblStyle")
            return [style for path in paths for style in self._with_bases(value(element, path))]

        headers = map(self._package.tree, self._package.linked(self._main, "header"))
        return bare_in_docx(self._body, list(headers), styles)

    def _blocks(self, parent: Element) -> list[str]:
        blocks = []
        for element in _shown_children(parent):
            if element.tag == "p":
                blocks += self._paragraph(element)
            elif element.tag == "tbl":
                blocks += write_table(self._rows(element))
            elif element.tag == "altChunk":
                blocks.append(write_unread("embedded document"))
            else:
                blocks += self._blocks(element)
        return [block for block in blocks if block]

    def _with_bases(self, style_id: str) -> list[Element]:
        styles: list[Element] = []
        while len(styles) < DEEPEST_STYLE and (style := self._styles.get(style_id)) is not None:
            styles.append(style)
            style_id = value(style, "basedOn")
        return styles

    def _paragraph(self, paragraph: Element) -> list[str]:
        style_id = value(paragraph.find("pPr"), "pStyle")
        styles = self._with_bases(style_id)
        outer, self._boxes = self._boxes, []
        text = write_runs(self._runs(paragraph, styles))
        boxes, self._boxes = self._boxes, outer
        settings = _settings("pPr", [paragraph, *styles])
        label, depth = "", 0
        mark = _settings("rPr", [*paragraph.iterfind("pPr"), *styles])
        is_gone = not text and any(_is_on(mark, name) for name in ("vanish", *_REMOVED))
        if "numPr" in settings and not is_gone:
            numbers = _settings("pPr/numPr", [paragraph, *styles])
            list_id = _setting(numbers, "numId")
            depth = self._numbering.depth_of_style(list_id, style_id)
            depth = whole_number(_setting(numbers, "ilvl"), depth)
            label = self._numbering.next_label(list_id, depth)
        return [write_paragraph(text, label, depth, _heading_level(settings, styles)), *boxes]

    def _runs(self, parent: Element, styles: list[Element]) -> Iterator[Run]:
        for element in _shown_children(parent):
            if element.tag == "r":
                yield from self._run(element, styles)
            elif element.tag == "oMath":
                yield Run(office_math(element))
            elif element.tag == "hyperlink":
                _, address = self._links.get(element.get("r-id", ""), ("", ""))
                yield Run(write_link(write_runs(self._runs(element, styles)), address))
            elif element.tag != "pPr":
                yield from self._runs(element, styles)

    def _run(self, run: Element, styles: list[Element]) -> Iterator[Run]:
        own_styles = self._with_bases(value(run.find("rPr"), "rStyle"))
        settings = _settings("rPr", [run, *own_styles, *styles])
        shift = _SHIFTS.get(_setting(settings, "vertAlign"), 0)
        # Cents are often raised by hand, by so many half points.
        shift = shift or int(whole_number(_setting(settings, "position"), 0) >= 6)
        is_struck = _is_on(settings, "strike") or _is_on(settings, "dstrike")
        is_white = _setting(settings, "color").lower() == "ffffff" and run in self._on_bare_paper
        for element in _shown_children(run):
            if element.tag == "fldChar":
                yield Run(self._field_mark(element))
            elif _is_on(settings, "vanish") or any(self._fields):
                continue
            elif element.tag == "t" and is_white and (element.text or "").strip():
                self._has_white_text = True
                yield Run(" ")
            elif element.tag == "t":
                yield Run((element.text or "").translate(SYMBOL_FONT_SIGNS), shift, is_struck)
            else:
                yield Run(self._other_content(element))

    def _field_mark(self, mark: Element) -> str:
        """Follow a field's start, middle and end, and return what an old form's field shows."""
        kind = mark.get("fldCharType")
        if kind != "begin":
            self._fields[-1:] = [False] if kind == "separate" else []
            return ""
        self._fields.append(True)
        if (box := mark.find("ffData/checkBox")) is not None:
            states = {each.tag: each for each in box}
            return "☑" if _is_on(states, "checked" if "checked" in states else "default") else "☐"
        choices = [each.get("val", "") for each in mark.iterfind("ffData/ddList/listEntry")]
        return "".join(choices[whole_number(value(mark, "ffData/ddList/result"), 0) :][:1])

    def _other_content(self, element: Element) -> str:
        if element.tag in ("footnoteReference", "endnoteReference"):
            key = element.tag.removesuffix("Reference"), element.get("id", "")
            return self._notes.setdefault(key, f"[^{len(self._notes) + 1}]")
        if element.tag == "sym":
            return SYMBOL_FONT_SIGNS.get(int(element.get("char", "0"), 16) | 0xF000, "\ufffd")
        if element.tag == "ruby":
            return "".join(each.text or "" for each in element.iterfind("rubyBase//t"))
        if element.tag not in ("drawing", "pict", "object"):
            return _CHARACTERS.get(element.tag, "")
        if boxes := list(_outermost(element, "txbxContent")):
            self._boxes += [block for box in boxes for block in self._blocks(box)]
        if art := [each.get("string", "") for each in element.iter("textpath")]:
            self._boxes += art
        things = (thing for tag, thing in _UNREAD.items() if element.find(f".//{tag}") is not None)
        description = next((each.get("descr") for each in element.iter("docPr")), None)
        thing = next(things, None)
        return f" {write_unread(thing, description)} " if thing else ""

    def _rows(self, table: Element) -> list[list[list[str]]]:
        rows: list[list[list[str]]] = []
        for row in _outermost(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            skipped = min(whole_number(value(row, "trPr/gridBefore"), 0), WIDEST_TABLE)
            cells: list[list[str]] = [[] for _ in range(skipped)]
            for cell in _outermost(row, "tc"):
                settings, above = _settings("tcPr", [cell]), rows[-1] if rows else []
                if _goes_on(settings, "vMerge") and len(cells) < len(above):
                    blocks = above[len(cells)]
                elif _goes_on(settings, "hMerge") and cells:
                    blocks = cells[-1]
                else:
                    blocks = self._blocks(cell)
                cells += [blocks] * min(
                    whole_number(_setting(settings, "gridSpan"), 1), WIDEST_TABLE
                )
            rows.append(cells)
        return rows


def _shown_children(parent: Element) -> Iterator[Element]:
    """Word stores a shape twice, for new programs and for old."""
    for child in parent:
        if child.tag == "AlternateContent":
            yield from (each for form in child[:1] for each in form)
        elif child.tag not in _REMOVED:
            yield child


def _outermost(parent: Element, tag: str) -> Iterator[Element]:
    for child in _shown_children(parent):
        yield from [child] if child.tag == tag else _outermost(child, tag)


def _settings(path: str, sources: list[Element]) -> dict[str, Element]:
    """An earlier source overrides a later one."""
    return {
        each.tag: each
        for source in sources[::-1]
        for group in source.findall(path)
        for each in group
    }


def _setting(settings: dict[str, Element], name: str) -> str:
    return settings[name].get("val", "") if name in settings else ""


def _is_on(settings: dict[str, Element], name: str) -> bool:
    return name in settings and _setting(settings, name) not in _OFF


def _goes_on(settings: dict[str, Element], merge: str) -> bool:
    return merge in settings and _setting(settings, merge) != "restart"


def _heading_level(settings: dict[str, Element], styles: list[Element]) -> int:
    """A built-in style has its English name in the file, whatever Word's language."""
    name = value(styles[0], "name").lower() if styles else ""
    if name == "title" or name.startswith("heading "):
        return whole_number(name.removeprefix("heading "), 1)
    level = whole_number(_setting(settings, "outlineLvl"), _BODY_TEXT_LEVEL)
    return level + 1 if level < _BODY_TEXT_LEVEL else 0
