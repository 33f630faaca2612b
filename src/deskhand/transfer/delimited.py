"""Reads CSV and TSV, whichever the delimiter."""

import csv
from collections.abc import Iterator, Sequence

from deskhand.documents import delimited
from deskhand.errors import InvalidFile
from deskhand.transfer import layout, table
from deskhand.transfer.source import ImportSource
from deskhand.transfer.text import TextFile
from deskhand.transfer.totals import NumberedRow


def read(content: TextFile, source: ImportSource) -> None:
    lines = content.lines()
    stated, start = delimited.stated_delimiter(content.start())
    if stated:
        lines.readline()
    delimiter = source.choices.delimiter or stated or _delimiter(start, source)
    source.reading.delimiter = delimiter
    source.format = "tsv" if delimiter == "\t" else "csv"
    # Spaces belong to a cell, unless the header shows that they are only there for the eye.
    header = _header(start, delimiter, source)
    padded = sum(name != name.strip() for name in header) * 2 >= max(len(header), 1)
    rows = delimited.split_rows(lines, delimiter, padded=padded, strict=True)
    table.read(_numbered(rows, 2 if stated else 1), source)


def _header(start: str, delimiter: str, source: ImportSource) -> Sequence[str]:
    number = source.choices.header_row
    top = delimited.first_rows(start, delimiter, (number or 0) + table.TOP_ROWS, padded=False)
    return table.find_header(top[number - 1 :] if number else top, source.key)


def _delimiter(start: str, source: ImportSource) -> str:
    """Detect the delimiter among those that set the key's column apart, if any does."""
    tops = {
        each: delimited.first_rows(start, each, table.TOP_ROWS) for each in delimited.DELIMITERS
    }
    naming = (
        [each for each, rows in tops.items() if any(table.has_column(row, name) for row in rows)]
        for name in (layout.KEY, source.key)
        if name
    )
    delimiter = delimited.detect_delimiter(start, next(filter(None, naming), list(tops)))
    return delimiter if len(_header(start, delimiter, source)) > 1 else ","


def _numbered(rows: Iterator[list[str]], number: int) -> Iterator[NumberedRow]:
    try:
        for row in rows:
            if not delimited.is_fence(row):
                yield number, row
            number += 1
    except csv.Error:
        raise InvalidFile(
            f"Row {number} has a quotation mark that is not closed where its cell ends. Put the "
            'whole cell in quotes, and double each quote inside it: "a ""big"" cup".'
        ) from None
