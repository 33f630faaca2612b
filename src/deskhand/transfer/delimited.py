"""Reads CSV and TSV, whichever the delimiter."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from deskhand.errors import InvalidFile
from deskhand.transfer import layout, table
from deskhand.transfer.source import Source
from deskhand.transfer.text import Text
from deskhand.web.convert.tables import STATED_DELIMITER, likely_delimiters, split_rows


def read(content: Text, source: Source) -> None:
    start, lines, first_row = content.start(), content.lines(), 1
    if stated := STATED_DELIMITER.match(start):
        delimiter, start, first_row = stated[1], start[stated.end() :], 2
        lines.readline()
    else:
        delimiter = _delimiter(start, source.key)
    source.format = "tsv" if delimiter == "\t" else "csv"
    # Spaces belong to a cell, unless the header shows that they are only there for the eye.
    plain = csv.reader(start.splitlines(), delimiter=delimiter)
    header = table.header_among(list(islice(plain, table.TOP_ROWS)), source.key)
    padded = sum(name != name.strip() for name in header) * 2 >= max(len(header), 1)
    rows = (
        _unpadded(lines, delimiter)
        if padded
        else csv.reader(lines, delimiter=delimiter, strict=True)
    )
    table.read(_numbered(rows, first_row), source)


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    after_closing_quote = re.compile(rf'(?<!")((?:"")*+") +(?=[{re.escape(delimiter)}\r\n]|$)')
    tight = (after_closing_quote.sub(r"\1", line) for line in lines)
    for row in csv.reader(tight, delimiter=delimiter, skipinitialspace=True, strict=True):
        yield [cell.strip() for cell in row]


def _delimiter(start: str, key: str | None) -> str:
    """The one that splits the rows most evenly, of those that set the key's column apart."""
    likely = likely_delimiters(start)
    tops = {each: list(islice(split_rows(start, each), table.TOP_ROWS)) for each in likely}
    naming = (
        each
        for name in (layout.KEY, key)
        for each in likely
        if name and any(table.names(row, name) for row in tops[each])
    )
    delimiter = next(naming, likely[0])
    return delimiter if len(table.header_among(tops[delimiter], key)) > 1 else ","


def _numbered(rows: Iterator[list[str]], number: int) -> Iterator[table.Line]:
    try:
        for row in rows:
            # A table copied from a chat comes between Markdown's fences.
            if len(row) != 1 or row[0] not in ("```", "```csv", "```tsv"):
                yield number, row
            number += 1
    except csv.Error:
        raise InvalidFile(
            f"Row {number} has a quotation mark that is not closed where its cell ends. Put the "
            'whole cell in quotes, and double each quote inside it: "a ""big"" cup".'
        ) from None
