"""Gathers rows with no rules into tables, and tells those from text that only lines up."""

import re
from collections.abc import Iterator
from itertools import pairwise

from deskhand.documents.pdf.grid import share_columns
from deskhand.documents.pdf.lines import cell_text, is_value
from deskhand.documents.pdf.model import Cell, Table, Text

LIST_MARK = re.compile(
    r"\(?(?:\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,2}(?:\.\d{1,2})+|\w[.)]|[ivx]+[.)])|[-–—*o]"
)
Row = list[list[Text]]
"""A table's row: the phrases of each of its cells."""


def runs_of(rows: list[Row]) -> Iterator[list[Row]]:
    """Yield the rows that may be one table together, and every other row by itself."""
    for run in _close_runs(rows):
        start, steps = 0, [top_of(b) - _bottom(a) for a, b in pairwise(run)]
        for at in range(2, len(run) - 1):
            is_pause = len(run[at]) == 1 or steps[at - 1] > 1.2 * steps[at - 2]
            above = run[start : min(start + 3, at)] + run[max(start + 3, at - 20) : at]
            if (
                is_pause
                and at > start + 1
                and not share_columns(_cells(above), _cells(run[at : at + 8]))
            ):
                yield from _close_runs(run[start:at])
                start = at
        yield from _close_runs(run[start:])


def _close_runs(rows: list[Row]) -> Iterator[list[Row]]:
    run: list[Row] = []
    lone: list[Row] = []
    for row, following in pairwise([*rows, []]):
        is_wide = len(row) > 1 and all(phrase.text for cell in row for phrase in cell)
        if run and not (row and len(lone) < 3 and _follows(run, (lone or run)[-1], row, following)):
            yield run
            run = []
        if not run:
            yield from ([each] for each in lone)
            lone = []
        if is_wide:
            run += [*lone, row]
            lone = []
        elif row:
            lone.append(row)
    if run:
        yield run
    yield from ([each] for each in lone)


def _follows(run: list[Row], before: Row, row: Row, following: Row) -> bool:
    first, size = row[0][0], max(cell[0].size for cell in run[-1])
    if not all(phrase.text for cell in row for phrase in cell):
        return False
    is_head = len(row) > 1 and all(cell[0].is_bold and not is_value(cell[0].text) for cell in row)
    if is_head and len(run) > 1 and not run[-1][-1][0].is_bold:
        return False
    # Two rows in turn whose cells straddle the columns above begin another table.
    if len(run) > 1 and _straddles(row, run) and following and _straddles(following, run):
        return False
    if len(row) == 1 and first.size > 1.12 * size:
        return False
    usual = max((top_of(b) - _bottom(a) for a, b in pairwise(run[-4:])), default=3 * size)
    return top_of(row) - _bottom(before) < max(1.7 * usual, 2.8 * size)


def _straddles(row: Row, run: list[Row]) -> bool:
    above = [extent(cell) for cell in max(run[-5:], key=len)]
    return len(row) > 1 and any(
        sum(left < end and start < right for start, end in above) > 1
        for left, right in map(extent, row)
    )


def top_of(row: Row) -> float:
    return min(phrase.baseline for cell in row for phrase in cell)


def _bottom(row: Row) -> float:
    return max(phrase.baseline for cell in row for phrase in cell)


def is_table(run: list[Row]) -> bool:
    """Numbered clauses line up as a table does, and so may the gaps in justified text."""
    wide = [row for row in run if len(row) > 1]
    if not wide or not all(phrase.text for row in run for cell in row for phrase in cell):
        return False
    if all(len(row) == 2 and LIST_MARK.fullmatch(row[0][0].text) for row in wide) and not all(
        is_value(row[1][0].text) for row in wide
    ):
        return False
    # One row may be a head at the foot of a page, or the last row at the top of the next.
    is_head = len(wide[0]) > 2 and all(cell[0].is_bold for cell in wide[0])
    return len(wide) > 1 or is_head or is_value(wide[0][-1][0].text)


def table_of(run: list[Row]) -> Table:
    is_bold = all(phrase.is_bold for cell in run[0] for phrase in cell)
    return Table(_cells(run), top_of(run[0]), _bottom(run[-1]), is_bold)


def extent(phrases: list[Text]) -> tuple[float, float]:
    return min(phrase.left for phrase in phrases), max(phrase.right for phrase in phrases)


def _cells(run: list[Row]) -> list[list[Cell]]:
    return [[Cell(cell_text(cell), *extent(cell)) for cell in row] for row in run]
