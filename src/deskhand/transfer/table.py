"""Finds the header in a grid of cells, and names the cells below it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from deskhand.documents.workbook import cell_text
from deskhand.errors import InvalidFile
from deskhand.transfer import layout
from deskhand.transfer.source import (
    ImportSource,
    SourceRow,
    find_column,
    format_count,
    normalize_name,
)

NumberedRow = tuple[int, Sequence[Any]]
"""A row's number, as a spreadsheet shows it, comes before its cells."""

TOP_ROWS = 50
KEY_NAMES = ("key", "id", "sku", "code", "артикул", "код", "номер", "รหัส")
_TOTALS = ("total", "totals", "grand total", "итого", "всего", "รวม", "รวมทั้งหมด")


def read(lines: Iterator[NumberedRow], source: ImportSource) -> None:
    lines = (line for line in lines if any(map(_is_filled, line[1])))
    top = list(islice(lines, TOP_ROWS))
    if not top:
        raise InvalidFile("The file is empty. It needs a header, and a row for each record.")
    at = _header_index([cells for _, cells in top], source.key)
    number, header = top[at]
    if at:
        source.notes.append(f"The header is in row {number}. What is above it was left out.")
    columns = [cell_text(cell).replace("\ufeff", "").strip() for cell in header]
    while columns and not columns[-1]:
        columns.pop()
    lines = chain(top[at + 1 :], lines)
    if not layout.is_export(columns):
        columns, lines = _match_spelling(columns, source), _without_totals(lines, source.notes)
    source.columns = [name for name in columns if name]
    if twice := [name for name, times in Counter(source.columns).items() if times > 1]:
        raise InvalidFile(f"Row {number} names two columns {twice[0]!r:.80}. Rename one of them.")
    source.rows = _rows(lines, header, columns, source.notes)


def has_column(cells: Sequence[Any], column: str) -> bool:
    return find_column(column, (cell for cell in cells if isinstance(cell, str))) is not None


def find_header(rows: Sequence[Sequence[str]], key: str | None) -> Sequence[str]:
    rows = [row for row in rows if any(map(_is_filled, row))]
    return rows[_header_index(rows, key)] if rows else []


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _header_index(rows: Sequence[Sequence[Any]], key: str | None) -> int:
    """Find the first row that names the key's column, or else the first too wide to be a title."""
    if layout.is_export(list(map(cell_text, rows[0]))):
        return 0
    filled = [sum(map(_is_filled, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda seen: (seen[1], seen[0]))[0]
    is_list = 2 * sum(len(row) == 1 for row in rows) > len(rows) and usual == 1
    wide = [at for at, cells in enumerate(filled) if is_list or cells > max(1, usual / 2)]
    naming = [at for at, row in enumerate(rows) if key and has_column(row, key)]
    if key is None and wide and (is_list or filled[wide[0]] < usual):
        # Width alone cannot tell a list's title, or a row of headings over groups of columns.
        naming = [at for at in wide[:5] if any(has_column(rows[at], name) for name in KEY_NAMES)]
    return next(chain((at for at in naming if at in wide), naming, wide), 0)


def _match_spelling(columns: list[str], source: ImportSource) -> list[str]:
    """A header in another case is spelled as the collection spells it, or as the key was."""
    key = source.key or ""
    in_file = find_column(key, columns) or key
    styles = () if in_file == key or in_file.islower() else (str.lower, str.title)
    style = next((style for style in styles if style(in_file) == key), None)

    def spelling(name: str) -> str:
        if known := find_column(name, source.known_fields):
            return known
        return (
            style(name)
            if style and name in (name.upper(), name.title(), name.capitalize())
            else name
        )

    alike = Counter(map(normalize_name, columns))
    spelled = [
        spelling(name) if name and alike[normalize_name(name)] == 1 else name for name in columns
    ]
    if changed := [f"{a!r} as {b!r}" for a, b in zip(columns, spelled, strict=True) if a != b]:
        source.notes.append(f"Columns are saved under another spelling: {', '.join(changed)}.")
    return spelled


def _without_totals(lines: Iterator[NumberedRow], notes: list[str]) -> Iterator[NumberedRow]:
    """A last row is the table's total if it says so, and has gaps where the one above has none."""
    above, last = None, next(lines, None)
    if last is None:
        return
    for line in lines:
        yield last
        above, last = last, line
    filled = [cell for cell in last[1] if _is_filled(cell)]
    label = normalize_name(cell_text(filled[0])).rstrip(": ")
    if above and label in _TOTALS and len(filled) < sum(map(_is_filled, above[1])):
        notes.append(f"Row {last[0]} was left out as the table's total.")
    else:
        yield last


def _rows(
    lines: Iterator[NumberedRow], header: Sequence[Any], columns: list[str], notes: list[str]
) -> Iterator[SourceRow]:
    width, has_unnamed = len(columns), "" in columns
    short: list[int] = []
    repeats = 0
    for number, cells in lines:
        # Where files were joined, the first cell may have a byte order mark before it.
        if (
            width > 1
            and cells[1:] == header[1:]
            and cell_text(cells[0]).endswith(cell_text(header[0]))
        ):
            repeats += 1
            continue
        if len(cells) > width and any(map(_is_filled, cells[width:])):
            raise InvalidFile(
                f"Row {number} has more cells than the header's {width}. Name every column, and "
                "put a cell that holds the delimiter in quotes."
            )
        if len(cells) < width:
            short.append(number)
            cells = [*cells, *[""] * (width - len(cells))]
        named = zip(columns, cells, strict=False)
        yield SourceRow(f"Row {number}", _with_unnamed(named) if has_unnamed else dict(named))
    if repeats:
        notes.append(f"Left out as a repeat of the header: {format_count(repeats, 'row')}.")
    if short:
        notes.append(
            f"Shorter than the header, and filled up with empty cells: "
            f"{format_count(len(short), 'row')}, starting with row {short[0]}."
        )


def _with_unnamed(named: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name or f"column {number}": cell
        for number, (name, cell) in enumerate(named, 1)
        if name or _is_filled(cell)
    }
