"""Writes rows as markdown tables, whose headers the sampler keeps with their rows."""

import re
from collections.abc import Iterable
from itertools import pairwise, zip_longest

from deskhand import limits
from deskhand.errors import ContentTooLarge

_MOST_HEADER_ROWS = 3
_AMOUNT = re.compile(r"\D{0,4}\d[\d\s.,:–-]{0,20}\D{0,6}")


def markdown_table(given: Iterable[Iterable[str]], *, has_header: bool = True) -> str:
    """Leave out empty rows and columns. A title above the header stays a line of its own."""
    cells = ([" ".join(cell.split()) for cell in row] for row in given)
    rows = [row for row in cells if any(row)]
    filled = [sum(map(bool, row)) for row in rows]
    header = next((index for index, count in enumerate(filled) if count > 1), len(rows))
    above = ["".join(row) for row in rows[:header]]
    used = sorted({column for row in rows[header:] for column, cell in enumerate(row) if cell})
    if len(used) * len(rows) > limits.FETCH_BYTES // 4:
        raise ContentTooLarge("The table has too many cells to read. Split it up.")
    lines = [
        "| " + " | ".join(row[n].replace("|", "\\|") if n < len(row) else "" for n in used) + " |"
        for row in rows[header:]
    ]
    if lines:
        if not has_header:
            lines.insert(0, "|" + "  |" * len(used))
        lines.insert(1, "|" + " --- |" * len(used))
    return "\n\n".join(filter(None, ["\n".join(above), "\n".join(lines)]))


def break_between(line: str, following: str) -> str:
    """Return the mark that parts two lines of a cell, where a space would make 400 550 of them."""
    digits_meet = line[-1:].isdigit() and following[:1].isdigit()
    are_amounts = _AMOUNT.fullmatch(line) and _AMOUNT.fullmatch(following)
    return "<br>" if digits_meet or are_amounts else ""


def header_rows(rows: list[list[str]]) -> int:
    """Count the rows of the header. A name that spans columns needs a row to tell them apart."""
    count = 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1):
        names, row = _joined_names(rows[:count]), rows[count]
        # The first column's name may stand in the header's last row alone.
        is_named_late = not any(names[:1]) and all(any(map(str.isalpha, cell)) for cell in row)
        spans = any(name and name == following for name, following in pairwise(names))
        if not spans or not (row[:1] in ([""], names[:1]) or is_named_late):
            break
        count += 1
    return count


def _joined_names(rows: list[list[str]]) -> list[str]:
    return [" / ".join(dict.fromkeys(filter(None, each))) for each in zip_longest(*rows)]


def with_one_header(rows: list[list[str]]) -> list[list[str]]:
    """Join a header of several rows, since markdown has only one."""
    at = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    end = at + header_rows(rows[at : at + _MOST_HEADER_ROWS + 1])
    return [*rows[:at], _joined_names(rows[at:end]), *rows[end:]]
