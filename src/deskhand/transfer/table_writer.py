"""Writes CSV, TSV and XLSX. The rows wait on disk until all their columns are known."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from tempfile import TemporaryDirectory
from typing import IO, Any

from deskhand.errors import ContentTooLarge
from deskhand.records import Record
from deskhand.transfer import layout, spool
from deskhand.transfer.formulas import escape, unescape

# Values that use ids as names would otherwise make a column of each.
_MOST_FIELDS = 250
_XLSX_ROWS = 1_048_576
# Excel's limit is 32,767 units of UTF-16, and a character or its escape may take two.
_XLSX_CELL_CHARS = 16_000
_NUMBER = re.compile(r"-?[0-9][0-9.e+-]*")
# XlsxWriter takes text that starts with <r> for raw XML, and garbles overlapping _xHHHH_ escapes.
# Such text is written in runs, cut at these places.
_MISREAD = re.compile(r"(?<=\A<)(?=r>)|(?<=_)(?=x[0-9A-Fa-f]{4}_)")


class TableWriter:
    def __init__(self, format: str, rows: IO[bytes]) -> None:
        self._format = format
        self._rows = rows
        self._count = 0
        self._fields: dict[str, None] = {}
        self._value_columns: dict[str, None] = {}

    def add(self, records: Iterable[Record]) -> None:
        self._count += spool.write(self._rows, map(self._cells, records))
        if self._format == "xlsx" and self._count >= _XLSX_ROWS:
            raise ContentTooLarge(f"A worksheet holds only {_XLSX_ROWS:,} rows. Export as CSV.")

    def _cells(self, record: Record) -> dict[str, str]:
        cells = layout.as_cells(record)
        new = [name for name in cells if name not in self._fields and not layout.is_own(name)]
        too_long = self._format == "xlsx" and max(map(len, cells.values())) > _XLSX_CELL_CHARS
        if too_long or len(self._fields) + len(new) > _MOST_FIELDS:
            cells, new = layout.as_cells(record, spread=False), []
        if too_long:
            whole, size = cells[layout.VALUE], _XLSX_CELL_CHARS
            for part, start in enumerate(range(0, len(whole), size)):
                cells[layout.value_column(part)] = whole[start : start + size]
        if layout.VALUE in cells:
            self._value_columns |= {name: None for name in cells if name.startswith(layout.VALUE)}
        self._fields |= dict.fromkeys(new)
        return cells

    def write(self, file: IO[bytes]) -> None:
        if self._format == "xlsx":
            _write_workbook(self._lines(), file)
            return
        # Without the mark, Excel does not read the file as UTF-8.
        text = codecs.getwriter("utf-8-sig")(file)
        writer = csv.writer(text, delimiter="\t" if self._format == "tsv" else ",")
        for line in self._lines():
            writer.writerow([cell if _is_number(cell) else escape(cell) for cell in line])

    def _lines(self) -> Iterator[list[str]]:
        columns = [layout.KEY, *self._fields, *self._value_columns]
        columns += [layout.CUSTOMER, layout.EXPIRES_AT, layout.TYPES]
        yield columns
        all_text = layout.types_of(dict.fromkeys(self._fields, ""))
        for cells in spool.rows(self._rows):
            if cells[layout.TYPES] == all_text:
                del cells[layout.TYPES]
            yield [cells.get(name, "") for name in columns]


def _is_number(cell: str) -> bool:
    return isinstance(cell, layout.JsonCell) and bool(_NUMBER.fullmatch(cell))


def _write_workbook(lines: Iterable[list[str]], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    with TemporaryDirectory(prefix="deskhand-") as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet, bold = book.add_worksheet("Records"), book.add_format({"bold": True})
        # As text, a cell keeps its zeros and stays no formula when someone edits it.
        text = book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 1)
        for row, line in enumerate(lines):
            if not row:
                sheet.set_column(0, len(line) - 1, 18)
            for column, cell in enumerate(line):
                if _is_number(cell) and f"{float(cell):.15g}" == cell and "e" not in cell:
                    sheet.write_number(row, column, float(cell))
                elif cell:
                    _write_text(sheet, (row, column), cell, text if row else bold)
        book.close()


def _write_text(sheet: Any, place: tuple[int, int], cell: str, style: Any) -> None:
    # A string cell never runs, so only what an import would unescape needs the apostrophe.
    safe = cell if unescape(cell) == cell else escape(cell)
    runs = _MISREAD.split(safe) if "_x" in safe or safe.startswith("<r>") else [safe]
    if len(runs) == 1:
        sheet.write_string(*place, safe, style)
    else:
        sheet.write_rich_string(*place, runs[0], style, *runs[1:], style)
