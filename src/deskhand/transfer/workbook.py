"""Reads a worksheet in a child process: a small file can make the parser take any memory."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deskhand import limits
from deskhand.documents.kinds import binary_kind
from deskhand.documents.workbook import cell_value, visible_sheets
from deskhand.documents.workers import in_worker
from deskhand.errors import ContentTooLarge, InvalidFile, UnsupportedContent
from deskhand.transfer import spool, table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_UNPACKED_BYTES = 5 * limits.IMPORT_BYTES
_NO_RESULT = (b' t="e"', b"</f><v/>", b"</f><v />", b"</f></c>")
# Past this, a spreadsheet's numbers no longer hold every integer.
_EXACT_INTEGERS = 2**53


async def unpack(body: bytes, key: str | None, target: Path) -> list[str]:
    """Spool the rows of the sheet that holds the table, and return notes."""
    try:
        return await in_worker(_unpack, body, key, target)
    except UnsupportedContent:
        raise InvalidFile(
            "The workbook is damaged, has a password, or has cells far outside its table. "
            "Copy the table to a new one, or save it as CSV."
        ) from None


def _unpack(body: bytes, key: str | None, target: Path) -> list[str]:
    notes = _inspect(body) if binary_kind(body) == "zip" else []
    sheets = list(visible_sheets(body))
    if not sheets:
        raise InvalidFile("The workbook is empty. It needs a header, and a row for each record.")
    sheet = max(sheets, key=lambda each: _sheet_rank(each, key))
    notes += [f"Only the sheet {sheet.name!r} was read."] if len(sheets) > 1 else []
    with target.open("wb") as file:
        spool.write(file, _lines(sheet))
    return notes


def _inspect(body: bytes) -> list[str]:
    """The parser gives an empty cell for an error, and for a formula that was never worked out."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _UNPACKED_BYTES:
            raise ContentTooLarge(
                f"The workbook unpacks to over {_UNPACKED_BYTES // 2**20} MB. Split it up."
            )
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if any(mark in xml for xml in map(archive.read, sheets) for mark in _NO_RESULT):
            return [
                "Cells with an error such as #N/A, or a formula with no result, count as empty."
            ]
    return []


def _sheet_rank(sheet: "CalamineSheet", key: str | None) -> tuple[bool, bool]:
    top = islice(sheet.iter_rows(), table.TOP_ROWS)
    has_key = key is not None and any(table.has_column(row, key) for row in top)
    return has_key, sheet.height > 1 and sheet.width > 1


def _lines(sheet: "CalamineSheet") -> Iterator[table.NumberedRow]:
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [cell if type(cell) is str else _json_value(cell, number) for cell in row]


def _json_value(cell: object, row: int) -> Any:
    if isinstance(cell, float) and abs(cell) >= _EXACT_INTEGERS:
        raise InvalidFile(
            f"Row {row} has the number {cell:.15g}, whose last digits a spreadsheet does not keep. "
            "Format its column as text, and enter it again."
        )
    return cell_value(cell)
