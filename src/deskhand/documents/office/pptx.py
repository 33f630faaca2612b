"""Reads a PPTX as its audience sees it: with no hidden slides and no speaker's notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from deskhand.documents.office.equations import office_math
from deskhand.documents.office.numerals import numeral
from deskhand.documents.office.package import Package, whole_number
from deskhand.documents.office.pptx_places import grids_of, is_off_slide
from deskhand.documents.office.writing import (
    Run,
    write_blocks,
    write_link,
    write_paragraph,
    write_runs,
    write_table,
    write_unread,
)

_ON = ("1", "true")
_FIRST_NUMERALS = {
    "alphaLc": "a",
    "alphaUc": "A",
    "romanLc": "i",
    "romanUc": "I",
    "thaiAlp": "ก",
    "thaiNum": "๑",
}
_UNREAD = {"chart": "chart", "relIds": "diagram"}


def read_pptx(package: Package) -> str:
    main = package.find("ppt/presentation.xml")
    links, blocks = package.links(main), []
    presentation = package.tree(main)
    for number, entry in enumerate(presentation.iterfind("sldIdLst/sldId"), 1):
        _, part = links[entry.get("r-id", "")]
        if (slide := package.tree(part)).get("show", "1") in _ON:
            blocks.append(f"[Slide {number}]")
            for shapes in slide.iterfind("cSld/spTree"):
                shapes[:] = [each for each in shapes if not is_off_slide(each, presentation)]
                blocks += _Slide(package.links(part)).shapes(shapes)
    return write_blocks(blocks)


def _role(shape: Element) -> str:
    placeholder = shape.find("*/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "content")


def _about(shape: Element) -> dict[str, str]:
    return next((each.attrib for each in shape.iterfind("*/cNvPr")), {})


class _Slide:
    def __init__(self, links: dict[str, tuple[str, str]]) -> None:
        self._links = links

    def shapes(self, group: Element) -> Iterator[str]:
        """The title comes first, and the rest in the slide's own reading order."""
        shown = [e for e in group if _about(e).get("hidden") not in _ON and _role(e) != "sldNum"]
        grids = grids_of([each for each in shown if each.tag == "sp" and not _role(each)])
        for shape in sorted(shown, key=lambda each: _role(each) not in ("title", "ctrTitle")):
            about = _about(shape)
            if grid := grids.get(shape):
                if shape is grid[0][0]:
                    rows = [[list(self._paragraphs(box)) for box in row] for row in grid]
                    yield from write_table(rows)
            elif shape.tag == "grpSp":
                yield from self.shapes(shape)
            elif shape.tag == "AlternateContent":
                yield from self.shapes(shape[0])
            elif shape.tag == "sp":
                yield from self._paragraphs(shape, _role(shape))
            elif shape.tag == "pic":
                yield write_unread("image", about.get("descr"))
            elif (table := shape.find(".//tbl")) is not None:
                yield from write_table(self._rows(table))
            elif shape.tag == "graphicFrame":
                things = (_UNREAD[each.tag] for each in shape.iter() if each.tag in _UNREAD)
                yield write_unread(next(things, "embedded object"), about.get("descr"))

    def _paragraphs(self, shape: Element, role: str = "") -> Iterator[str]:
        counts: dict[int, int] = {}
        for paragraph in shape.iterfind("txBody/p"):
            if not (text := write_runs(map(self._run, paragraph))).strip():
                continue
            settings = next(paragraph.iterfind("pPr"), Element("pPr"))
            depth = min(whole_number(settings.get("lvl"), 0), 8)
            counts = {level: count for level, count in counts.items() if level <= depth}
            if (numbering := settings.find("buAutoNum")) is not None:
                counts[depth] = counts.get(depth, whole_number(numbering.get("startAt"), 1) - 1) + 1
                kind = numbering.get("type", "")
                label = numeral(counts[depth], _FIRST_NUMERALS.get(kind[:7], "1"))
                label += ")" if "Paren" in kind else "."
            else:
                counts.pop(depth, None)
                is_item = role in ("body", "content") or settings.find("buChar") is not None
                label = "-" if is_item and settings.find("buNone") is None else ""
            yield write_paragraph(text, label, depth, {"ctrTitle": 1, "title": 2}.get(role, 0))

    def _run(self, element: Element) -> Run:
        if element.tag not in ("r", "fld"):
            return Run("\n" if element.tag == "br" else office_math(element))
        settings, text = next(element.iterfind("rPr"), Element("rPr")), element.findtext("t", "")
        for link in settings.iterfind("hlinkClick"):
            text = write_link(text, self._links.get(link.get("r-id", ""), ("", ""))[1])
        rise = float(settings.get("baseline", "0").rstrip("%"))
        return Run(text, (rise > 0) - (rise < 0), settings.get("strike", "noStrike") != "noStrike")

    def _rows(self, table: Element) -> list[list[list[str]]]:
        rows: list[list[list[str]]] = []
        for row in table.iterfind("tr"):
            cells: list[list[str]] = []
            for cell in row.iterfind("tc"):
                if cell.get("hMerge") in _ON and cells:
                    cells.append(cells[-1])
                elif cell.get("vMerge") in _ON and rows and len(cells) < len(rows[-1]):
                    cells.append(rows[-1][len(cells)])
                else:
                    cells.append(list(self._paragraphs(cell)))
            rows.append(cells)
        return rows
