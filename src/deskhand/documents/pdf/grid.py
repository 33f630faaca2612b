"""Sorts a table's cells into columns by where they stand."""

from dataclasses import dataclass
from itertools import pairwise

from deskhand.documents.pdf.lines import is_right_to_left, is_value
from deskhand.documents.pdf.model import Cell, Table
from deskhand.documents.tables import header_rows


@dataclass(eq=False)
class _Column:
    left: float
    right: float
    rows: set[int]

    def meets(self, cell: Cell) -> bool:
        return cell.left < self.right and self.left < cell.right


def grid_of(rows: list[list[Cell]]) -> list[list[str]]:
    """A cell that spans columns stands in each of them, unless it only runs over from the first."""
    columns = _columns(rows)
    grid = []
    for row in rows:
        texts = [""] * len(columns)
        for cell in row:
            places = [n for n, column in enumerate(columns) if column.meets(cell)]
            if not places:
                places = [max(sum(column.right <= cell.left for column in columns) - 1, 0)]
            runs_over = abs(cell.left - columns[places[0]].left) < 1
            for place in places[:1] if len(row) == 1 or runs_over else places:
                texts[place] = f"{texts[place]} {cell.text}".strip()
        grid.append(texts)
    if is_right_to_left("".join(cell.text for row in rows for cell in row)):
        return [row[::-1] for row in grid]
    return grid


def _columns(rows: list[list[Cell]]) -> list[_Column]:
    """Narrow cells come first, so that a wide one is seen to span the columns that they made."""
    columns: list[_Column] = []
    cells = [(n, cell) for n, row in enumerate(rows) if len(row) > 1 for cell in row]
    for number, cell in sorted(cells, key=lambda each: each[1].right - each[1].left):
        met = [column for column in columns if column.meets(cell)]
        if len(met) == 1 and number not in met[0].rows:
            (column,) = met
            column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)
            column.rows.add(number)
        elif all(number not in each.rows for each in met) and _share_no_row(met):
            columns = [column for column in columns if column not in met]
            columns.append(_merged([*met, _Column(cell.left, cell.right, {number})]))
    columns.sort(key=lambda column: column.left)
    # A heading that is set left may miss the numbers that are set right under it.
    for one, other in list(pairwise(columns)):
        is_heading_apart = {0} in (one.rows, other.rows) and _share_no_row([one, other])
        if is_heading_apart and one in columns and (one.rows == {0} or one is not columns[0]):
            at = columns.index(one)
            columns[at : at + 2] = [_merged([one, other])]
    return columns or [_Column(0, 0, set())]


def share_columns(above: list[list[Cell]], below: list[list[Cell]]) -> bool:
    return len(_columns(above + below)) <= max(len(_columns(above)), len(_columns(below)))


def _share_no_row(columns: list[_Column]) -> bool:
    rows = [row for column in columns for row in column.rows]
    return len(rows) == len(set(rows))


def _merged(columns: list[_Column]) -> _Column:
    left, right = min(each.left for each in columns), max(each.right for each in columns)
    return _Column(left, right, {row for each in columns for row in each.rows})


def head_of(table: Table) -> list[list[Cell]]:
    """Return the rows that name the columns. A bare list of names and prices has none."""
    rows = table.rows
    first = next((n for n, row in enumerate(rows) if sum(bool(c.text) for c in row) > 1), 0)
    texts = [cell.text for cell in rows[first] if cell.text]
    is_pair = len(texts) == 2 and max(map(len, rows)) == 2
    is_labelled = all(text.endswith(":") != bool(n % 2) for n, text in enumerate(texts))
    if (is_labelled and len(texts) > 2) or (
        is_pair and (texts[0].endswith(":") or (is_value(texts[1]) and not table.has_bold_head))
    ):
        return []
    return rows[first : first + header_rows(grid_of(rows[first : first + 6]))]


def carry_head(before: Table, table: Table) -> None:
    """Give a table that goes on from the page before the head that it has there."""
    head, first = head_of(before), [cell for cell in table.rows[0] if cell.text]
    texts = [cell.text for cell in first]
    if not head or texts == [cell.text for cell in head[0] if cell.text]:
        return
    has_values = any(is_value(cell.text) for cell in before.rows[-1])
    if len(first) > 1 and (table.has_bold_head or (has_values and not any(map(is_value, texts)))):
        return
    if len(_columns(before.rows + table.rows)) == len(_columns(before.rows)):
        table.rows[:0] = head
        table.has_bold_head = before.has_bold_head
