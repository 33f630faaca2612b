"""Reads a workbook's sheets. Call this only in a worker: a small file can take any memory."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from deskhand.documents.cells import Cell, Spanned, cell_of
from deskhand.documents.sheet_layout import SheetLayout, XlsLayouts, XlsxLayouts
from deskhand.errors import UnsupportedContent

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_FORMAT_BY_PART = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


class HasPassword(UnsupportedContent):
    def __init__(self, message: str = "The file has a password. Save a copy without it.") -> None:
        super().__init__(message)


def refuse_password(body: bytes) -> None:
    """Office keeps an encrypted XLSX or DOCX in its old container, under this name."""
    if not body.startswith(b"PK") and "EncryptedPackage".encode("utf-16-le") in body:
        raise HasPassword


class Workbook:
    def __init__(self, body: bytes) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        refuse_password(body)
        self.format = _format(body)
        self._layouts = _layouts(body, self.format)
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(body))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]

    @property
    def knows_layout(self) -> bool:
        """Without it, a sheet gives stored values alone, and nothing in it counts as hidden."""
        return self._layouts is not None

    def sheet(self, name: str) -> "Sheet":
        return Sheet(self._book.get_sheet_by_name(name), self._layouts)

    def visible_sheets(self) -> Iterator["Sheet"]:
        """Yield the visible worksheets that have cells."""
        sheets = (self.sheet(name) for name in self.names if name not in self.hidden)
        return (sheet for sheet in sheets if sheet.height)


def _format(body: bytes) -> str:
    if not body.startswith(b"PK"):
        return "xls"
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = {name.lower().replace("\\", "/") for name in archive.namelist()}
        manifest = "META-INF/manifest.xml"
        if manifest.lower() in parts and b"encryption-data" in archive.read(manifest):
            raise HasPassword
    if format := next((_FORMAT_BY_PART[part] for part in _FORMAT_BY_PART if part in parts), None):
        return format
    raise UnsupportedContent("The archive holds no workbook. Look for another copy.")


def _layouts(body: bytes, format: str) -> Callable[[str], SheetLayout] | None:
    from xlrd import XLRDError  # type: ignore[import-untyped]

    if format != "xls":
        return XlsxLayouts(body) if format == "xlsx" else None
    try:
        return XlsLayouts(body)
    except XLRDError as error:
        if "encrypted" in str(error):
            raise HasPassword from None
        raise


class Sheet:
    def __init__(
        self, cells: "CalamineSheet", layouts: Callable[[str], SheetLayout] | None
    ) -> None:
        self._cells = cells
        self._layouts = layouts
        self.name, self.height, self.width = cells.name, cells.height, cells.width
        self._left = cells.start[1] if cells.start else 0
        self.failed_cells = 0
        """So many of the cells read have an error, or a formula that was never worked out."""
        self.hidden_rows: list[int] = []
        """These rows were read, have content and are hidden. They count from 1."""
        self.hidden_columns: set[int] = set()
        """These places in the rows read have content and are hidden."""

    @cached_property
    def _layout(self) -> SheetLayout:
        return self._layouts(self.name) if self._layouts else SheetLayout()

    def stored_rows(self) -> Iterator[list[Any]]:
        """Yield the rows from the sheet's top, with no regard to its layout. This is quick."""
        return self._cells.iter_rows() if self.height else iter(())

    def rows(self, *, hidden: bool) -> Iterator[tuple[int, list[Cell]]]:
        """Yield each row's number and cells. Without `hidden`, a hidden column's are empty."""
        layout, left, width = self._layout, self._left, self.width
        hidden_places = [at for at in range(width) if at + left in layout.hidden_columns]
        for row, cells in enumerate(self._merged(self._formatted())):
            if row in layout.hidden_rows and any(cell != "" for cell in cells):
                self.hidden_rows.append(row + 1)
                if not hidden:
                    continue
            for at in hidden_places:
                if cells[at] != "":
                    self.hidden_columns.add(at)
                    cells[at] = cells[at] if hidden else ""
            yield row + 1, cells

    def column_letters(self, place: int) -> str:
        from xlrd import colname

        return str(colname(self._left + place))

    def _formatted(self) -> Iterator[list[Cell]]:
        layout, columns = self._layout, range(self._left, self._left + self.width)
        formats = [layout.formats.get(column, {}) for column in columns]
        results = [(c - self._left, layout.results[c]) for c in columns if c in layout.results]
        for row, stored in enumerate(self.stored_rows()):
            for at, rows in results:
                self.failed_cells += stored[at] == "" and row in rows
            yield [
                cell if type(cell) is str else cell_of(cell, by_row.get(row))
                for cell, by_row in zip(stored, formats, strict=True)
            ]

    def _merged(self, rows: Iterator[list[Cell]]) -> Iterator[list[Cell]]:
        """Put a merged cell's content in every cell that it covers."""
        starting = defaultdict(list)
        for (top, left), (bottom, right) in self._cells.merged_cell_ranges or ():
            if 0 <= left - self._left < self.width:
                starting[top].append((bottom, left - self._left, right - self._left + 1))
        under_way: list[tuple[int, int, list[Cell]]] = []
        for row, cells in enumerate(rows):
            for bottom, first, past in starting.get(row, ()):
                cell = cells[first]
                covered = cell if cell == "" or isinstance(cell, Spanned) else Spanned(cell)
                run = [cell, *[covered] * (min(past, self.width) - first - 1)]
                under_way.append((bottom, first, run))
            if under_way:
                for _, first, run in under_way:
                    cells[first : first + len(run)] = run
                under_way = [merge for merge in under_way if merge[0] > row]
            yield cells
