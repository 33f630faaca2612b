"""Finds the tables whose cells are drawn with rules."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product
from statistics import median

from deskhand.documents.pdf.content import Content
from deskhand.documents.pdf.lines import cell_text, is_value, lines_of, phrases_of
from deskhand.documents.pdf.model import Cell, Rule, Table, Text

# Rules this many points apart are one, as a double border is.
_NEAR = 3.0
_MOST_CELLS = 20_000
_Place = tuple[int, int]


def take_ruled_tables(content: Content) -> tuple[list[Table], list[Text], list[Text]]:
    """Return the tables, and the words and the turned phrases that are outside them."""
    tables, words, turned = [], content.words, content.turned
    grids = _grids(_merged(content.horizontal), _merged(content.vertical))
    for grid in sorted(grids, key=lambda each: each.ys[-1] - each.ys[0]):
        inside = [word for word in words + turned if grid.place(word)]
        if inside and (table := grid.table(inside)):
            tables.append(table)
            taken = set(inside)
            words, turned = ([w for w in some if w not in taken] for some in (words, turned))
    return tables, words, turned


def _merged(rules: list[Rule]) -> list[Rule]:
    """Join the pieces of each line, which writers often draw cell by cell."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at <= _NEAR:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    merged: list[Rule] = []
    for level in levels:
        at = level[0].at
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if merged and merged[-1].at == at and start <= merged[-1].end + _NEAR:
                merged[-1] = Rule(at, merged[-1].start, max(end, merged[-1].end))
            else:
                merged.append(Rule(at, start, end))
    return merged


def _grids(horizontal: list[Rule], vertical: list[Rule]) -> Iterator["_Grid"]:
    """Yield each set of rules that touch."""
    touching = defaultdict(list)
    levels = [rule.at for rule in horizontal]
    for index, (x, top, bottom) in enumerate(vertical, len(horizontal)):
        for other in range(
            bisect_left(levels, top - 2 * _NEAR), bisect_right(levels, bottom + _NEAR)
        ):
            if horizontal[other].start - 2 * _NEAR <= x <= horizontal[other].end + _NEAR:
                touching[index].append(other)
                touching[other].append(index)
    while touching:
        found, waiting = set(), [next(iter(touching))]
        while waiting:
            found.add(index := waiting.pop())
            waiting += touching.pop(index, ())
        grid = _Grid(
            [horizontal[n] for n in found if n < len(horizontal)],
            [vertical[n - len(horizontal)] for n in found if n >= len(horizontal)],
        )
        if len(grid.xs) > 2 and 1 < len(grid.ys) < _MOST_CELLS / len(grid.xs):
            yield grid


def _edges(along: list[Rule], across: list[Rule]) -> list[float]:
    """A table with no outer border ends where its inner rules do."""
    edges = sorted({rule.at for rule in along})
    first, last = min(rule.start for rule in across), max(rule.end for rule in across)
    return (
        [first] * (first < edges[0] - 3 * _NEAR) + edges + [last] * (last > edges[-1] + 3 * _NEAR)
    )


class _Grid:
    def __init__(self, horizontal: list[Rule], vertical: list[Rule]) -> None:
        self.xs, self.ys = _edges(vertical, horizontal), _edges(horizontal, vertical)
        self._horizontal, self._vertical = defaultdict(list), defaultdict(list)
        for rule in horizontal:
            self._horizontal[rule.at].append(rule)
        for rule in vertical:
            self._vertical[rule.at].append(rule)

    def place(self, word: Text) -> _Place | None:
        row = bisect_right(self.ys, word.baseline - word.size / 3) - 1
        column = bisect_right(self.xs, word.middle) - 1
        is_inside = 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1
        return (row, column) if is_inside else None

    def table(self, words: list[Text]) -> Table | None:
        """Return None where the rules only frame parts of the page."""
        owners, held = self._owners(), defaultdict(list)
        for word in words:
            if place := self.place(word):
                held[owners[place]].append(word)
        cells = {owner: phrases_of(its_words) for owner, its_words in held.items()}
        height, width = len(self.ys) - 1, len(self.xs) - 1
        if len(cells) < 2 or any(_is_page_part(cell, height) for cell in cells.values()):
            return None
        rows = []
        for row in range(height):
            its_owners = [owners[row, column] for column in range(width)]
            if all(owner[0] < row for owner in its_owners):
                continue
            if len(set(its_owners)) == 1:  # A title across the table is said once.
                its_owners = its_owners[:1]
            for texts in _unruled_rows([cells.get(owner, []) for owner in its_owners]):
                places = zip(texts, pairwise(self.xs), strict=False)
                rows.append(
                    [Cell(text, left + _NEAR, right - _NEAR) for text, (left, right) in places]
                )
        is_bold = all(phrase.is_bold for phrase in cells[min(cells)])
        return Table(rows, self.ys[0], self.ys[-1], is_bold, median(word.order for word in words))

    def _owners(self) -> dict[_Place, _Place]:
        """Map each place to the top left place of the merged cell that covers it."""
        owners: dict[_Place, _Place] = {}
        for row, column in product(range(len(self.ys) - 1), range(len(self.xs) - 1)):
            x, y = sum(self.xs[column : column + 2]) / 2, sum(self.ys[row : row + 2]) / 2
            if column and not _covers(self._vertical[self.xs[column]], y):
                owners[row, column] = owners[row, column - 1]
            elif row and not _covers(self._horizontal[self.ys[row]], x):
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = row, column
        return owners


def _covers(rules: list[Rule], at: float) -> bool:
    return any(rule.start <= at <= rule.end for rule in rules)


def _is_page_part(cell: list[Text], rows_in_table: int) -> bool:
    """Return whether a cell is a column of the page, or has columns of its own."""
    lines = lines_of(cell)
    with_values = sum(len(line) > 1 and is_value(line[-1].text) for line in lines)
    return with_values >= 2 or (rows_in_table == 1 and len(lines) > 6)


def _unruled_rows(cells: list[list[Text]]) -> list[list[str]]:
    """Split a row that is really several, as in an invoice that rules only its columns."""
    columns = [lines_of(cell) for cell in cells]
    tall = [lines for lines in columns if len(lines) > 1]
    values = [lines for lines in tall if all(is_value(line[0].text) for line in lines)]
    starts = sorted(line[0].baseline for line in max(values, key=len, default=[]))
    names = [line[0] for lines in tall if lines not in values for line in lines]
    if (
        not starts
        or len(tall) < max(2, sum(map(bool, cells)))
        or (names and not all(any(abs(n.baseline - y) < 2 for n in names) for y in starts))
    ):
        return [[cell_text(cell) for cell in cells]]
    starts = [
        line[0].baseline for line in lines_of([line[0] for lines in values for line in lines])
    ]
    rows: list[list[list[Text]]] = [[[] for _ in cells] for _ in range(len(starts) + 1)]
    for column, cell in enumerate(cells):
        for phrase in cell:
            rows[bisect_right(starts, phrase.baseline + 2)][column].append(phrase)
    return [[cell_text(cell) for cell in row] for row in rows if any(row)]
