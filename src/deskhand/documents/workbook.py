"""Reads a workbook's sheets. Call this only in a worker: a small file can take any memory."""

import io
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

CellValue = str | int | float | bool


def visible_sheets(body: bytes) -> Iterator["CalamineSheet"]:
    """Yield the worksheets that have cells. A hidden one was hidden from the file's readers."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(body))
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    return (sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height)


def cell_value(cell: object) -> CellValue:
    """Return a cell as a JSON value. Dates, times and durations become text."""
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits, which hides the noise of binary fractions.
        return int(cell) if cell.is_integer() else float(f"{cell:.15g}")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell if isinstance(cell, int) else str(cell)


def cell_text(value: object) -> str:
    """Return a value as a spreadsheet writes it, with TRUE and FALSE in capitals."""
    return str(value).upper() if isinstance(value, bool) else str(value)
