"""Reads what calamine leaves out of a sheet: display formats, hidden parts and failed formulas."""

import io
import posixpath
import string
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat

from deskhand.documents.cells import changes_display

_TRUE = ("1", "true")
_MOST_COLUMNS = 16_384


@dataclass
class SheetLayout:
    """Rows and columns count from 0."""

    formats: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """These are by column and then by row."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    results: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """These rows of each column hold an error or a formula. One that reads as empty has failed."""


class XlsxLayouts:
    """openpyxl knows all this too, but takes four times as long as this and calamine together."""

    def __init__(self, body: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(body))
        # Some programs spell a part's name in another case, or with backslashes.
        self._parts = {n.lower().replace("\\", "/"): n for n in self._archive.namelist()}
        links = self._tree("xl/_rels/workbook.xml.rels")
        paths = {link.get("Id"): posixpath.join("xl", link.get("Target", "")) for link in links}
        self._paths = {
            sheet.get("name"): posixpath.normpath(paths.get(link, "")).lstrip("/").lower()
            for sheet in self._tree("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
            for name, link in sheet.items()
            if name.endswith("}id")
        }
        self._formats = self._style_formats() if "xl/styles.xml" in self._parts else {}

    def __call__(self, sheet: str) -> SheetLayout:
        scanner, parser = _SheetScanner(self._formats), expat.ParserCreate()
        parser.StartElementHandler = scanner.start
        with self._archive.open(self._parts[self._paths[sheet]]) as xml:
            parser.ParseFile(xml)
        return scanner.layout

    def _tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._parts[part]))

    def _style_formats(self) -> dict[str, str]:
        from xlrd.formatting import std_format_strings  # type: ignore[import-untyped]

        styles = self._tree("xl/styles.xml")
        codes = {str(number): code for number, code in std_format_strings.items()}
        for each in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[each.get("numFmtId", "")] = each.get("formatCode", "")
        used = (codes.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(style): code for style, code in enumerate(used) if changes_display(code)}


class _SheetScanner:
    def __init__(self, formats: dict[str, str]) -> None:
        self.layout = SheetLayout()
        self._formats = formats
        self._row = self._column = -1
        self._cell: dict[str, str] = {}

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "v":
            return
        if ":" in name:
            name = name.partition(":")[2]
        if name == "c":
            self._cell, place = attributes, attributes.get("r")
            self._column = _column(place.rstrip(string.digits)) if place else self._column + 1
            if format := self._formats.get(attributes.get("s", "0")):
                self.layout.formats[self._column][self._row] = format
            if attributes.get("t") == "e":
                self.layout.results[self._column].add(self._row)
        elif name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if _is_hidden(attributes, "ht"):
                self.layout.hidden_rows.add(self._row)
        elif name == "f" and self._cell.get("t") != "str":
            self.layout.results[self._column].add(self._row)
        elif name == "col" and _is_hidden(attributes, "width"):
            first, last = int(attributes["min"]), min(int(attributes["max"]), _MOST_COLUMNS)
            self.layout.hidden_columns.update(range(max(first - 1, 0), last))


def _is_hidden(attributes: dict[str, str], size: str) -> bool:
    return attributes.get("hidden") in _TRUE or attributes.get(size) in ("0", "0.0")


@cache
def _column(letters: str) -> int:
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(letters.upper()[::-1])) - 1


class XlsLayouts:
    def __init__(self, body: bytes) -> None:
        import xlrd  # type: ignore[import-untyped]

        self._book = book = xlrd.open_workbook(
            file_contents=body, formatting_info=True, on_demand=True, ragged_rows=True
        )
        known = (book.format_map.get(style.format_key) for style in book.xf_list)
        codes = enumerate((each and each.format_str) or "" for each in known)
        self._formats = {style: code for style, code in codes if changes_display(code)}

    def __call__(self, sheet: str) -> SheetLayout:
        from xlrd import XL_CELL_ERROR

        read, layout = self._book.sheet_by_name(sheet), SheetLayout()
        layout.hidden_rows = {at for at, row in read.rowinfo_map.items() if row.hidden}
        layout.hidden_columns = {at for at, column in read.colinfo_map.items() if column.hidden}
        for row in range(read.nrows):
            for column, cell in enumerate(read.row(row)):
                if format := self._formats.get(cell.xf_index):
                    layout.formats[column][row] = format
                if cell.ctype == XL_CELL_ERROR:
                    layout.results[column].add(row)
        self._book.unload_sheet(sheet)
        return layout
