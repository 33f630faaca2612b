"""CSV files and worksheets as markdown tables, whose headers the sampler keeps with their rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from deskhand import limits
from deskhand.errors import ContentTooLarge

_DELIMITERS = ",;\t|"
STATED_DELIMITER = re.compile(r'"?sep=(.)"?[ \t]*(?:\r\n?|\n)', re.IGNORECASE)
SNIFFED_CHARS = 64 * 1024
_SNIFFED_ROWS = 200

csv.field_size_limit(limits.FETCH_BYTES)


def delimited_rows(text: str) -> list[list[str]]:
    if stated := STATED_DELIMITER.match(text):
        return _all_rows(text[stated.end() :], stated[1])
    return _all_rows(text, likely_delimiters(text[:SNIFFED_CHARS])[0])


def likely_delimiters(start: str) -> list[str]:
    """First comes whichever splits the rows most evenly."""
    return sorted(_DELIMITERS, key=lambda each: _evenness(start, each), reverse=True)


def _all_rows(text: str, delimiter: str) -> list[list[str]]:
    """A quote that is never closed would make one cell of all that follows, so it is dropped."""
    *rows, last = split_rows(f"{text}\n\0", delimiter)
    if not last[-1].endswith("\n\0"):
        return rows
    swallowed = io.StringIO(last[-1].removesuffix("\n\0"), newline="")
    rest = csv.reader(swallowed, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return [*rows, last[:-1] + next(rest, []), *rest]


def split_rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. Decimal commas leave out the header."""
    widths = Counter(map(len, islice(split_rows(text, delimiter), _SNIFFED_ROWS)))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def markdown_table(given: Iterable[Iterable[str]]) -> str:
    """Empty rows and columns are left out. A title above the header stays a line of its own."""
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
