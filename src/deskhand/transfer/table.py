"""Finds the header in a grid of cells, and names the cells below it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice, repeat, zip_longest
from typing import Any

from deskhand.documents.cells import Spanned, cell_text, is_filled, shown_text
from deskhand.errors import InvalidFile
from deskhand.transfer import layout
from deskhand.transfer.keys import KEY_NAMES
from deskhand.transfer.source import (
    ImportSource,
    SourceRow,
    find_column,
    format_count,
    normalize_name,
)
from deskhand.transfer.totals import NumberedRow, without_totals

TOP_ROWS = 50
_LIKE_DATA = re.compile(r"\+?\d{5,}|\d+[.,]\d\d|\d{4}-\d\d-\d\d|\S+@\S+\.\w+")
_UNIT = re.compile(
    r"[(\[]?(?:[$€£₽฿%]|usd|eur|rub|thb|pcs|units?|k?g|[mc]?m|m?l|days"
    r"|р|руб|шт|к?г|[мс]?м|м?л|дн|дней|บาท|ชิ้น|กก|กรัม|วัน)\.?[)\]]?",
    re.IGNORECASE,
)


def read(lines: Iterator[NumberedRow], source: ImportSource) -> None:
    lines = (line for line in lines if any(map(is_filled, line[1])))
    number, header, lines = _take_header(lines, source)
    source.reading.header_row = number
    names = [shown_text(cell) if is_filled(cell) else "" for cell in header]
    if (below := next(lines, None)) and _continues_header(header, below[1]):
        names = list(map(_joined_name, header, below[1]))
        source.notes.append(f"The header goes on in row {below[0]}, so their names were joined.")
    elif below:
        lines = chain([below], lines)
    columns = [name.replace("\ufeff", "").strip() for name in names]
    while columns and not columns[-1]:
        columns.pop()
    if not layout.is_export(columns):
        columns = _match_spelling(columns, source)
        lines = _without_units(lines, source)
        lines = lines if source.choices.keep_totals else without_totals(lines, source)
    source.columns = [name for name in columns if name]
    if twice := [name for name, times in Counter(source.columns).items() if times > 1]:
        raise InvalidFile(f"Row {number} names two columns {twice[0]!r:.80}. Rename one of them.")
    source.rows = _rows(lines, header, columns, source)


def _take_header(
    lines: Iterator[NumberedRow], source: ImportSource
) -> tuple[int, Sequence[Any], Iterator[NumberedRow]]:
    """Return the header's number and cells, and the rows below it."""
    top, chosen = list(islice(lines, TOP_ROWS)), source.choices.header_row
    if not top:
        raise InvalidFile("The file is empty. It needs a header, and a row for each record.")
    if chosen == 0:
        width = max(len(cells) for _, cells in top)
        return 0, [f"column {at + 1}" for at in range(width)], chain(top, lines)
    wanted = chosen or top[_header_index([cells for _, cells in top], source.key)][0]
    lines = dropwhile(lambda line: line[0] < wanted, chain(top, lines))
    number, header = next(lines, (0, ()))
    if number != wanted:
        raise InvalidFile(f"Row {wanted} is empty. Choose another row as the header.")
    if number > top[0][0]:
        source.notes.append(f"The header is in row {number}. What is above it was left out.")
    if not chosen and any(_LIKE_DATA.fullmatch(cell_text(cell)[:200]) for cell in header):
        source.notes.append(
            f"Row {number} was taken as the header, but looks like data. "
            "If the file has no header, choose 0 as the header row."
        )
    return number, header, lines


def _continues_header(header: Sequence[Any], below: Sequence[Any]) -> bool:
    """Say whether a row only names the columns under the header's merged headings."""
    covered = {at for at, cell in enumerate(header) if isinstance(cell, Spanned)}
    grouped = covered | {at - 1 for at in covered}
    if not any(is_filled(below[at]) for at in covered) or len(grouped) == len(header):
        return False
    others = (at for at in range(len(header)) if at not in grouped)
    return all(below[at] == header[at] or not is_filled(below[at]) for at in others)


def _without_units(lines: Iterator[NumberedRow], source: ImportSource) -> Iterator[NumberedRow]:
    """Leave out a first row that only names the units of the figures below it."""
    top = list(islice(lines, 2))
    if len(top) == 2:
        (number, cells), (_, below) = top
        filled = [pair for pair in zip_longest(cells, below, fillvalue="") if is_filled(pair[0])]
        if all(
            _UNIT.fullmatch(cell_text(unit).strip()) and re.search(r"\d", cell_text(figure))
            for unit, figure in filled
        ):
            source.leave_out(1, f"Row {number} was left out, since it only names units.")
            del top[0]
    return chain(top, lines)


def _joined_name(upper: Any, lower: Any) -> str:
    return " ".join(dict.fromkeys(shown_text(cell).strip() for cell in (upper, lower)))


def has_column(cells: Sequence[Any], column: str) -> bool:
    return find_column(column, (cell for cell in cells if isinstance(cell, str))) is not None


def find_header(rows: Sequence[Sequence[str]], key: str | None) -> Sequence[str]:
    rows = [row for row in rows if any(map(is_filled, row))]
    return rows[_header_index(rows, key)] if rows else []


def _header_index(rows: Sequence[Sequence[Any]], key: str | None) -> int:
    """Find the first row that names the key's column, or else the first too wide to be a title."""
    if layout.is_export(list(map(cell_text, rows[0]))):
        return 0
    filled = [sum(map(is_filled, row)) for row in rows]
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
        if known := find_column(name, source.target.known_fields):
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


def _rows(
    lines: Iterator[NumberedRow], header: Sequence[Any], columns: list[str], source: ImportSource
) -> Iterator[SourceRow]:
    width, has_unnamed = len(columns), "" in columns
    short: list[int] = []
    repeats = headings = 0
    has_merges = source.reading.sheet is not None
    for number, cells in lines:
        # Where files were joined, the first cell may have a byte order mark before it.
        if (
            width > 1
            and cells[1:] == header[1:]
            and cell_text(cells[0]).endswith(cell_text(header[0]))
        ):
            repeats += 1
            continue
        if has_merges and Spanned in map(type, cells):
            if _is_heading(cells, columns):
                headings += 1
                continue
            cells = list(map(_under_name, cells, chain(columns, repeat(""))))
        if len(cells) > width and any(map(is_filled, cells[width:])):
            raise InvalidFile(
                f"Row {number} has more cells than the header's {width}. Name every column, and "
                "put a cell that holds the delimiter in quotes."
            )
        if len(cells) < width:
            short.append(number)
            cells = [*cells, *[""] * (width - len(cells))]
        named = zip(columns, cells, strict=False)
        yield SourceRow(f"Row {number}", _with_unnamed(named) if has_unnamed else dict(named))
    source.leave_out(
        repeats, f"Left out as a repeat of the header: {format_count(repeats, 'row')}."
    )
    source.leave_out(
        headings, f"Left out as a heading across the table: {format_count(headings, 'row')}."
    )
    if short:
        source.notes.append(
            f"Shorter than the header, and filled up with empty cells: "
            f"{format_count(len(short), 'row')}, starting with row {short[0]}."
        )


def _is_heading(cells: Sequence[Any], columns: list[str]) -> bool:
    """Say whether the row is one cell, merged across all of several columns."""
    named = [cell for name, cell in zip(columns, cells, strict=False) if name]
    is_one_cell = sum(map(is_filled, cells)) == 1
    return is_one_cell and len(named) > 1 and all(type(cell) is Spanned for cell in named[1:])


def _under_name(cell: Any, column: str) -> Any:
    """A merged cell counts in each named column that it covers."""
    if isinstance(cell, Spanned):
        return cell.cell if column else ""
    return cell


def _with_unnamed(named: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name or f"column {number}": cell
        for number, (name, cell) in enumerate(named, 1)
        if name or is_filled(cell)
    }
