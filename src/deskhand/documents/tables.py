"""Writes rows as markdown tables, whose headers the sampler keeps with their rows."""

from collections.abc import Iterable

from deskhand import limits
from deskhand.errors import ContentTooLarge


def markdown_table(given: Iterable[Iterable[str]]) -> str:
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
        lines.insert(1, "|" + " --- |" * len(used))
    return "\n\n".join(filter(None, ["\n".join(above), "\n".join(lines)]))
