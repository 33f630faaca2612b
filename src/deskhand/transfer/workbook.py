"""Reads a worksheet in a child process: a small file can make the parser take any memory."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from deskhand import limits
from deskhand.documents.cells import Formatted
from deskhand.documents.workbook import HasPassword, Sheet, Workbook
from deskhand.documents.workers import in_worker
from deskhand.errors import ContentTooLarge, InvalidFile, UnsupportedContent, suggestion
from deskhand.transfer import spool, table
from deskhand.transfer.source import ImportSource, find_column, format_count, format_list
from deskhand.transfer.totals import NumberedRow

_UNPACKED_BYTES = 5 * limits.IMPORT_BYTES
# Past this, a spreadsheet's numbers no longer hold every integer.
_EXACT_INTEGERS = 2**53


class _Unpacked(NamedTuple):
    format: str
    sheet: str
    sheets: list[str]
    notes: list[str]
    hidden_rows: list[int]
    hidden_columns: list[str]
    refusal: InvalidFile | None


async def unpack(body: bytes, source: ImportSource, target: Path) -> None:
    """Spool the rows of the sheet that holds the table."""
    choices, reading = source.choices, source.reading
    try:
        done = await in_worker(
            _unpack, body, source.key, choices.sheet, choices.skip_hidden, target
        )
    except HasPassword as error:
        raise InvalidFile(error.message) from None
    except UnsupportedContent:
        raise InvalidFile(
            "The workbook is damaged, or has cells far outside its table. "
            "Copy the table to a new one, or save it as CSV."
        ) from None
    source.format, reading.sheet, reading.sheets = done.format, done.sheet, done.sheets
    if done.refusal:
        raise done.refusal
    source.notes += done.notes
    reading.has_hidden = bool(done.hidden_rows or done.hidden_columns)
    rows, columns = format_count(len(done.hidden_rows), "row"), format_list(done.hidden_columns)
    if choices.skip_hidden:
        source.leave_out(len(done.hidden_rows), f"Left out as hidden: {rows}.")
        source.notes += [f"These hidden columns were left out: {columns}."] if columns else []
        return
    if done.hidden_rows:
        first = done.hidden_rows[0]
        source.notes.append(
            f"Hidden, and imported all the same: {rows}, starting with row {first}."
        )
    if columns:
        source.notes.append(f"These columns are hidden, and are imported all the same: {columns}.")


def _unpack(
    body: bytes, key: str | None, chosen: str | None, skip_hidden: bool, target: Path
) -> _Unpacked:
    if body.startswith(b"PK"):
        _check_size(body)
    book = Workbook(body)
    sheet, notes = (_named_sheet(book, chosen), []) if chosen else _best_sheet(book, key)
    refusal = None
    try:
        with target.open("wb") as file:
            spool.write(file, _exact(sheet.rows(hidden=not skip_hidden)))
    except InvalidFile as error:
        refusal = error  # The list of sheets goes with it, so that another can be chosen.
    if sheet.failed_cells:
        notes.append(
            "Cells with an error such as #N/A, or a formula with no result, count as empty."
        )
    if not book.knows_layout:
        notes.append(
            "This format's display formats, merged cells and hidden rows are not read. "
            "If the sheet has any, save it as XLSX."
        )
    columns = [sheet.column_letters(place) for place in sorted(sheet.hidden_columns)]
    return _Unpacked(
        book.format, sheet.name, book.names, notes, sheet.hidden_rows, columns, refusal
    )


def _check_size(body: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _UNPACKED_BYTES:
            raise ContentTooLarge(
                f"The workbook unpacks to over {_UNPACKED_BYTES // 2**20} MB. Split it up."
            )


def _named_sheet(book: Workbook, chosen: str) -> Sheet:
    numbered = {str(number): name for number, name in enumerate(book.names, 1)}
    if name := find_column(chosen, book.names) or numbered.get(chosen):
        return book.sheet(name)
    raise InvalidFile(f"There is no sheet {chosen!r:.80}. {suggestion(chosen, book.names):.1000}")


def _best_sheet(book: Workbook, key: str | None) -> tuple[Sheet, list[str]]:
    """Return the first visible sheet that looks most like the table, and notes on the others."""
    best, names = None, []
    for sheet in book.visible_sheets():
        names.append(sheet.name)
        if best is None or _rank(sheet, key) > _rank(best, key):
            best = sheet
    if best is None:
        raise InvalidFile("The workbook is empty. It needs a header, and a row for each record.")
    notes = []
    if others := format_list([name for name in names if name != best.name]):
        notes.append(f"Only the sheet {best.name!r} was read, and not {others}.")
    if book.hidden:
        notes.append(f"These hidden sheets were left out: {format_list(book.hidden)}.")
    return best, notes


def _rank(sheet: Sheet, key: str | None) -> tuple[bool, bool]:
    top = islice(sheet.stored_rows(), table.TOP_ROWS)
    has_key = key is not None and any(table.has_column(row, key) for row in top)
    return has_key, sheet.height > 1 and sheet.width > 1


def _exact(lines: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    for line in lines:
        for cell in line[1]:
            number = cell.value if type(cell) is Formatted else cell
            if type(number) is int and abs(number) >= _EXACT_INTEGERS:
                raise InvalidFile(
                    f"Row {line[0]} has the number {number:.15g}, whose last digits a spreadsheet "
                    "does not keep. Format its column as text, and enter it again."
                )
        yield line
