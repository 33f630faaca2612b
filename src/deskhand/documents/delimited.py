"""Reads CSV and TSV as rows of cells, whichever the delimiter."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from deskhand import limits

DELIMITERS = ",;\t|"
SAMPLE_CHARS = 64 * 1024
_SAMPLE_ROWS = 100
_SAMPLE_LINE_CHARS = 2000
_STATED_DELIMITER = re.compile(r'"?sep=(.)"?[ \t]*(?:\r\n?|\n)', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d+\D*$)")
_BARE_COMMA = re.compile(r",(?! )")
# clevercsv changes a global limit while it works.
_detecting = threading.Lock()

csv.field_size_limit(limits.FETCH_BYTES)


def stated_delimiter(start: str) -> tuple[str | None, str]:
    """Return the delimiter that a first line such as `sep=;` states, and the text after it."""
    stated = _STATED_DELIMITER.match(start)
    return (stated[1], start[stated.end() :]) if stated else (None, start)


def detect_delimiter(start: str, candidates: Iterable[str] = DELIMITERS) -> str:
    """Choose among the candidates by the text's first rows."""
    even_rows = {each: _even_rows(start, each) for each in candidates}
    if not (most := max(even_rows.values())):
        return ","
    # A title or a total with as many commas as a row can put the comma a few rows ahead.
    for each, rows in even_rows.items():
        if each != "," and 2 * rows >= most == even_rows.get(",") and _owns_commas(start, each):
            return each
    # clevercsv favours more columns, so commas in every address would outweigh an even tab.
    tied = [each for each, rows in even_rows.items() if rows == most]
    # Headings and numbers may all hold a comma. Any other sign in every row is no accident.
    tied = [each for each in tied if each != ","] or tied
    if len(tied) == 1:
        return tied[0]

    from clevercsv import Detector

    lines = islice(filter(str.strip, start[:SAMPLE_CHARS].splitlines()), _SAMPLE_ROWS)
    sample = "\n".join(line[:_SAMPLE_LINE_CHARS] for line in lines)
    with _detecting:
        dialect = Detector().detect(sample, delimiters=tied, method="consistency")
    return (dialect and dialect.delimiter) or tied[0]


def _even_rows(start: str, delimiter: str) -> int:
    """Count the rows that the delimiter splits into the commonest number of cells."""
    rows = first_rows(start, delimiter, _SAMPLE_ROWS)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _owns_commas(start: str, delimiter: str) -> bool:
    """Say whether the commas between this delimiter's cells are all in amounts or in prose."""
    rows = first_rows(start, delimiter, _SAMPLE_ROWS)
    cells = [cell for row in rows if len(row) > 1 for cell in row]
    rest = [_DECIMAL_COMMA.sub("", cell) for cell in cells]
    return rest != cells and not any(map(_BARE_COMMA.search, rest))


def first_rows(start: str, delimiter: str, count: int, *, padded: bool = True) -> list[list[str]]:
    """Return up to `count` rows of a text's beginning, which may end inside a cell."""
    lines = io.StringIO(start[:SAMPLE_CHARS], newline="")
    return list(islice(split_rows(lines, delimiter, padded=padded, strict=False), count))


def split_rows(
    lines: Iterable[str], delimiter: str, *, padded: bool, strict: bool
) -> Iterator[list[str]]:
    """Yield each row's cells. With `padded`, the spaces around a cell are not part of it.

    With `strict`, a quote that is not closed where its cell ends raises `csv.Error`.
    """
    if not padded:
        return csv.reader(lines, delimiter=delimiter, strict=strict)
    if strict:
        after_quote = re.compile(rf'(?<!")((?:"")*+") +(?=[{re.escape(delimiter)}\r\n]|$)')
        lines = (after_quote.sub(r"\1", line) for line in lines)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ([cell.strip() for cell in row] for row in rows)


def is_fence(row: list[str]) -> bool:
    """Return whether the row is one of the Markdown fences around a table copied from a chat."""
    return len(row) == 1 and row[0] in ("```", "```csv", "```tsv")


def read_leniently(text: str) -> list[list[str]]:
    """Return all rows. An open quote would make one cell of all that follows, so it is dropped."""
    stated, text = stated_delimiter(text)
    delimiter = stated or detect_delimiter(text)
    lines = io.StringIO(f"{text}\n\0", newline="")
    *rows, last = split_rows(lines, delimiter, padded=True, strict=False)
    rows = [row for row in rows if not is_fence(row)]
    if last == ["\0"]:
        return rows
    swallowed = io.StringIO(last[-1].removesuffix("\0"), newline="")
    rest = csv.reader(swallowed, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return [*rows, last[:-1] + next(rest, []), *rest]
