"""Writes rows as markdown tables, whose headers the sampler keeps with their rows."""

from collections.abc import Iterable
from itertools import pairwise, zip_longest

from deskhand import limits
from deskhand.errors import ContentTooLarge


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


def has_two_header_rows(rows: list[list[str]]) -> bool:
    """Return whether the first row has a name that spans columns, which the second tells apart."""
    if len(rows) < 3 or rows[1][:1] not in ([""], rows[0][:1]):
        return False
    return any(name and name == following for name, following in pairwise(rows[0]))


def with_one_header(rows: list[list[str]]) -> list[list[str]]:
    """Join a header of two rows, since markdown has only one."""
    at = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    if not has_two_header_rows(rows[at : at + 3]):
        return rows
    names = zip_longest(rows[at], rows[at + 1])
    header = [" / ".join(dict.fromkeys(filter(None, each))) for each in names]
    return [*rows[:at], header, *rows[at + 2 :]]
