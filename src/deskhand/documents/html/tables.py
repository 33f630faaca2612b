"""Tell data tables from layout, and write them as markdown with their spans filled in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from deskhand.documents.html.tree import HEADINGS, Element

_SPAN = re.compile(r"\s*\+?(\d{1,9})")
_LAYOUT_CELL_CHARS = 600
_NOTE_CHARS = 200
_WIDEST_SPAN = 50
# Spans and padding may add this much to a table, for each character and cell that it really has.
_GROWTH_PER_CHAR = 10
_GROWTH_PER_CELL = 40


@dataclass(slots=True, eq=False)
class _Cell:
    text: str
    is_header: bool
    last_row: int


_Grid = list[dict[int, _Cell]]


def is_data_table(table: Element) -> bool:
    if table.get("role") in ("presentation", "none"):
        return False
    rows = [_cells(row) for row, _ in _rows(table)]
    cells = [cell for row in rows for cell in row]
    inner = {e.tag for cell in cells if cell.has_blocks for e in cell.descendants()}
    if "pre" in inner or not cells:
        return False
    longest = max(cells, key=lambda cell: cell.chars)
    is_mostly_one_cell = 2 * longest.chars > table.chars
    if any(cell.tag == "th" for cell in cells):
        # Templates also use <th> for a box's caption, or only to centre a banner.
        holds_page = "h1" in inner or ("table" in inner and _is_column(longest))
        return (len(rows) > 1 or len(cells) > 1) and not (is_mostly_one_cell and holds_page)
    if len(rows) < 2 or not inner.isdisjoint(("table", "h1", "h2")):
        return False
    # Data stands side by side. Text that is stacked between spacers and pictures does not.
    paired = [row for row in rows if sum([cell.chars > 0 for cell in row]) > 1]
    if not paired:
        return False
    is_text_across = longest.chars > _NOTE_CHARS and longest not in paired[0]
    if len(paired) == 1 and is_mostly_one_cell and is_text_across:
        return False
    return not any(_is_column(cell) for cell in cells)


def write_table(table: Element, write_cell: Callable[[Element], str]) -> str:
    grid = _lay_out(table, write_cell)
    grid = [row for row in grid if any(cell.text for cell in row.values())]
    if not grid:
        return ""
    columns = _columns(grid)
    headers = _count_headers(grid)
    header = [
        " / ".join(dict.fromkeys(row[c].text for row in grid[:headers] if c in row and row[c].text))
        for c in columns
    ]
    lines = [header, ["---"] * len(columns)]
    # Markdown allows short rows, so that one very wide row need not widen all the others.
    padded = len(grid) * len(columns) <= _GROWTH_PER_CELL * sum(map(len, grid))
    for row in grid[headers:]:
        line = [row[c].text if c in row else "" for c in columns[: None if padded else len(row)]]
        if len(row) >= len(columns) and len(set(row.values())) == 1:
            line[1:] = [""] * (len(line) - 1)  # A caption across the table is said once.
        lines.append(line)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _is_column(cell: Element) -> bool:
    """Return whether a cell holds a part of the page rather than a value."""
    if cell.chars <= _LAYOUT_CELL_CHARS:
        return False
    return any(e.tag in HEADINGS or e.tag in ("p", "div", "br") for e in cell.descendants())


def _rows(table: Element) -> list[tuple[Element, Element]]:
    """Return each row with its group, as shown: the head first and the foot last."""
    groups = sorted(table.elements(), key=lambda e: {"thead": -1, "tfoot": 1}.get(e.tag, 0))
    return [(row, group) for group in groups for row in group.elements() if row.tag == "tr"]


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row.elements() if cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    number = _SPAN.match(cell.get(name))
    return int(number[1]) if number else 1


def _lay_out(table: Element, write_cell: Callable[[Element], str]) -> _Grid:
    rows = _rows(table)
    group_ends = {group: number for number, (_, group) in enumerate(rows)}
    allowance = _GROWTH_PER_CHAR * table.chars
    allowance += _GROWTH_PER_CELL * sum(len(row.children) + 1 for row, _ in rows) + 10_000
    grid: _Grid = []
    for number, (row, group) in enumerate(rows):
        above = grid[-1] if grid and allowance > 0 else {}
        placed = {column: cell for column, cell in above.items() if cell.last_row >= number}
        allowance -= sum(len(cell.text) + 3 for cell in placed.values())
        column = 0
        for source in _cells(row):
            height = _span(source, "rowspan") or len(rows)
            cell = _Cell(
                text=write_cell(source).replace("|", "\\|"),
                is_header=source.tag == "th" or group.tag == "thead",
                last_row=min(number + height - 1, group_ends[group]),
            )
            while column in placed:
                column += 1
            width = min(_span(source, "colspan") or 1, _WIDEST_SPAN) if allowance > 0 else 1
            allowance -= (width - 1) * (len(cell.text) + 3)
            placed |= dict.fromkeys(range(column, column + width), cell)
        grid.append(placed)
    return grid


def _columns(grid: _Grid) -> list[int]:
    """Return the columns in which some cell with text begins. The others only repeat or pad."""
    return sorted(
        {c for row in grid for c, cell in row.items() if cell.text and row.get(c - 1) is not cell}
    )


def _count_headers(grid: _Grid) -> int:
    """Count the rows that make up the one header that markdown allows."""
    count = 0
    for row in grid[:-1] or grid:
        is_caption = count > 0 and len(set(row.values())) == 1
        if is_caption or not all(cell.is_header or not cell.text for cell in row.values()):
            break
        count += 1
    # With names down its side, a table's first row is data like any other.
    return count or int(not any(cell.is_header for cell in grid[0].values()))
