"""Puts a page's phrases in reading order, and finds the rows of tables that have no rules.

Both tables and columns of text show as a band: lines with a gutter that runs through them all.
The file's own order tells the two apart, since a table is drawn row by row and text column by
column. So a band is cut into slices wherever all above the cut is drawn before all below it. A
slice is then a table's row with its wrapped cells, or a whole stretch of columns.
"""

import math
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from deskhand.documents.pdf.lines import is_right_to_left, is_value, joined, lines_of
from deskhand.documents.pdf.model import Block, Line, Prose, Table, Text
from deskhand.documents.pdf.unruled import (
    LIST_MARK,
    Row,
    extent,
    is_table,
    runs_of,
    table_of,
    top_of,
)
from deskhand.documents.pdf.upper_head import join_upper_heads

_THAI = re.compile(r"[\u0e00-\u0e7f]")
_Span = tuple[float, float]
_TALLEST_ROW_LINES = 12
_DEEPEST_COLUMNS = 6


def arrange(phrases: list[Text], tables: list[Table]) -> list[Block]:
    """Return the blocks of a page. `tables` are its ruled ones, which keep their places."""
    stand_ins = {_stand_in(table): table for table in tables}
    return join_upper_heads(_Arranger(stand_ins).blocks(phrases + list(stand_ins), 0), phrases)


def _stand_in(table: Table) -> Text:
    cells = [cell for row in table.rows for cell in row]
    left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
    return Text("", left, right, table.top + 5, 5, False, table.order)


class _Arranger:
    def __init__(self, ruled: dict[Text, Table]) -> None:
        self._ruled = ruled

    def blocks(self, phrases: list[Text], depth: int) -> list[Block]:
        blocks: list[Block] = []
        rows: list[Row] = []
        for band in _bands(lines_of(phrases)):
            slices = _slices(band)
            for index, lines in enumerate(slices):
                cells = _side_by_side([phrase for line in lines for phrase in line])
                others = slices[max(index - 2, 0) : index] + slices[index + 1 : index + 3]
                if _is_one_row(lines, cells, others):
                    rows.append(cells)
                elif depth < _DEEPEST_COLUMNS and len(columns := _text_columns(cells)) > 1:
                    blocks += self._tables_and_prose(rows)
                    blocks += [block for each in columns for block in self.blocks(each, depth + 1)]
                    rows = []
                else:
                    rows += [[[phrase] for phrase in line] for line in lines]
            if len(band) > 1:
                rows.append([])
        return blocks + self._tables_and_prose(rows)

    def _tables_and_prose(self, rows: list[Row]) -> list[Block]:
        """An empty row ends a table."""
        blocks: list[Block] = []
        for run in runs_of(rows):
            phrases = [phrase for row in run for cell in row for phrase in cell]
            if is_table(run):
                blocks.append(table_of(run))
                continue
            for line in lines_of(phrases):
                if text := [phrase for phrase in line if phrase not in self._ruled]:
                    if not blocks or not isinstance(prose := blocks[-1], Prose):
                        blocks.append(prose := Prose([]))
                    prose.lines.append(joined(text))
                blocks += [self._ruled[phrase] for phrase in line if phrase in self._ruled]
        return blocks


def _bands(lines: list[Line]) -> Iterator[list[Line]]:
    start = 0
    while start < len(lines):
        end, covered = start + 1, _covered([], lines[start])
        while end < len(lines):
            wider = _covered(covered, lines[end])
            if len(wider) > 1 and not _is_new_table(covered, wider, lines[end]):
                covered = wider
            elif not (len(covered) > 1 and _goes_on(covered, lines[end - 1 : end + 2])):
                break
            end += 1
        yield lines[start:end]
        start = end


def _is_new_table(covered: list[_Span], wider: list[_Span], line: Line) -> bool:
    """Return whether a line of several cells closes most of the gutters above it."""
    return len(line) > 2 and 2 * len(wider) <= len(covered)


def _goes_on(covered: list[_Span], lines: list[Line]) -> bool:
    """Return whether the middle of three lines is only a title or a note inside a table."""
    if len(lines) < 3 or len(lines[1]) > 1 or len(lines[2]) < 2:
        return False
    is_close = lines[2][0].baseline - lines[0][0].baseline < 6 * lines[0][0].size
    return is_close and len(_covered(covered, lines[2])) >= len(covered)


def _covered(spans: list[_Span], line: Line) -> list[_Span]:
    merged: list[_Span] = []
    for left, right in sorted([*spans, *((phrase.left, phrase.right) for phrase in line)]):
        if merged and left <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _slices(band: list[Line]) -> list[list[Line]]:
    _put_prose_in_order(band)
    latest = list(accumulate((max(p.order for p in line) for line in band), max))
    earliest = list(accumulate((min(p.order for p in line) for line in band[::-1]), min))[::-1]
    cuts = [0, *(n for n in range(1, len(band)) if latest[n - 1] < earliest[n]), len(band)]
    slices: list[list[Line]] = []
    for start, end in pairwise(cuts):
        if slices and _is_last_cell_wrapped(slices[-1], band[start:end]):
            slices[-1] += band[start:end]
            continue
        lines = band[start:end]
        while len(slices) > 1 and _is_first_cell_wrapped(slices[-2][-1], slices[-1], lines):
            lines = slices.pop() + lines
        slices.append(lines)
    return slices


def _widest_step(line: Text) -> float:
    """Return how far apart the lines of one cell may be. Thai needs room for its marks."""
    return line.size * (2 if _THAI.search(line.text) else 1.65)


def _is_last_cell_wrapped(row: list[Line], lines: list[Line]) -> bool:
    if len(lines) > 1 or len(lines[0]) > 1:
        return False
    phrases, (rest,) = [phrase for line in row[-_TALLEST_ROW_LINES:] for phrase in line], lines[0]
    last = max(phrases, key=lambda phrase: phrase.order)
    return (
        any(phrase.right < min(rest.left, last.left) for phrase in phrases)
        and rest.left < last.right
        and last.left < rest.right
        and rest.baseline - last.baseline < _widest_step(rest)
        and not (is_value(rest.text) and is_value(last.text))
    )


def _is_first_cell_wrapped(above: Line, lines: list[Line], row: list[Line]) -> bool:
    """Return whether a lone line begins a cell that is taller than the others in its row."""
    if len(lines) > 1 or len(lines[0]) > 1 or len(row) > _TALLEST_ROW_LINES:
        return False
    cell, *others = _side_by_side([phrase for line in row for phrase in line])
    (start,), (rest, *more) = lines[0], sorted(cell, key=lambda phrase: phrase.baseline)
    step = rest.baseline - start.baseline
    if not others or start.is_bold != rest.is_bold or step > _widest_step(rest):
        return False
    is_set_off = start.baseline - above[0].baseline > 1.1 * step
    is_in_step = not more or abs(more[0].baseline - rest.baseline - step) < 1
    is_centred = rest.baseline > top_of(others) + 1
    return _line_up([start], [rest]) and is_in_step and (is_set_off or is_centred)


def _put_prose_in_order(band: list[Line]) -> None:
    """Some programs draw columns of sentences line by line across the page."""
    gaps = [
        n for n, (a, b) in enumerate(pairwise(band), 1) if top_of([b]) - top_of([a]) > 3 * b[0].size
    ]
    for start, end in pairwise([0, *gaps, len(band)]):
        columns = _side_by_side([phrase for line in band[start:end] for phrase in line])
        if _is_interleaved_prose(columns):
            phrases = [p for column in columns for p in sorted(column, key=lambda p: p.baseline)]
            for phrase, order in zip(phrases, sorted(p.order for p in phrases), strict=True):
                phrase.order = order


def _is_interleaved_prose(columns: Row) -> bool:
    if len(columns) < 2 or any(len(column) < 3 for column in columns):
        return False
    drawn = sorted((p.order, index) for index, column in enumerate(columns) for p in column)
    return sum(a[1] != b[1] for a, b in pairwise(drawn)) > 0.7 * len(drawn) and all(
        sum(len(p.text) > 20 for p in column) > 0.7 * len(column)
        and sum(p.text[:1].islower() for p in column) > 0.4 * len(column)
        for column in columns
    )


def _side_by_side(phrases: list[Text]) -> Row:
    groups: Row = []
    edge = -math.inf
    for phrase in sorted(phrases, key=lambda each: each.left):
        if phrase.left > edge + 1:
            groups.append([])
        groups[-1].append(phrase)
        edge = max(edge, phrase.right)
    return groups


def _is_one_row(lines: list[Line], cells: Row, neighbours: list[list[Line]]) -> bool:
    if len(lines) == 1:
        return True
    if (
        len(cells) < 2
        or max(map(len, cells)) > _TALLEST_ROW_LINES
        or not all(phrase.text for cell in cells for phrase in cell)
        or any(len(lines_of(cell)) < len(cell) for cell in cells)
        or not all(_is_drawn_apart(*pair) for pair in pairwise(cells))
        or any(len(b) > 1 and len(a) > 1 and _are_values_of(b, a) for a, b in pairwise(cells))
    ):
        return False
    if any(len(cell) == 1 and is_value(cell[0].text) for cell in cells):
        return True
    rows = (_side_by_side([phrase for line in other for phrase in line]) for other in neighbours)
    return any(len(row) == len(cells) and all(map(_line_up, row, cells)) for row in rows)


def _line_up(one: list[Text], other: list[Text]) -> bool:
    (left, right), (other_left, other_right) = extent(one), extent(other)
    shifts = left - other_left, right - other_right, (left + right - other_left - other_right) / 2
    return min(map(abs, shifts)) < one[0].size / 2


def _is_drawn_apart(one: list[Text], other: list[Text]) -> bool:
    """A stray line or two, such as a page number, may be drawn out of turn."""
    drawn = sorted([(p.order, 0) for p in one] + [(p.order, 1) for p in other])
    turns = sum(a[1] != b[1] for a, b in pairwise(drawn))
    return turns <= (3 if min(len(one), len(other)) > 7 else 1)


def _are_values_of(values: list[Text], names: list[Text]) -> bool:
    """Return whether prices stand level with names, perhaps under a heading."""
    count = sum(is_value(value.text) for value in values)
    return count >= 0.8 * max(len(values) - 1, 1) and _are_cells_beside(values, names)


def _are_cells_beside(cells: list[Text], names: list[Text]) -> bool:
    """Return whether short texts stand level with names, as a column in a box of its own does."""
    levels = {round(name.baseline) + off for name in names for off in (-2, -1, 0, 1, 2)}
    beside = sum(round(cell.baseline) in levels and 0 < len(cell.text) < 22 for cell in cells)
    return beside >= 0.8 * len(cells)


def _text_columns(groups: Row) -> Row:
    """Join the groups that are one table's columns, and return the rest in reading order."""
    columns = [list(groups[0])]
    is_grid = len(groups) > 2 and all(
        _are_cells_beside(group, groups[0]) and not _are_values_of(group, groups[0])
        for group in groups[1:]
    )
    for group in groups[1:]:
        before = columns[-1]
        is_marks = all(LIST_MARK.fullmatch(phrase.text) for phrase in before)
        is_labels = all(phrase.text.endswith(":") for phrase in before)
        has_values = 3 * sum(is_value(phrase.text) for phrase in group) >= len(group)
        is_cells = is_grid or (has_values and _are_cells_beside(group, before))
        if is_marks or is_labels or is_cells or not _is_drawn_apart(before, group):
            before += group
        else:
            columns.append(list(group))
    text = "".join(phrase.text for group in groups for phrase in group)
    return columns[::-1] if is_right_to_left(text) else columns
