"""Gives a table with no rules the names that stand over groups of its columns."""

from deskhand.documents.pdf.model import Block, Cell, Prose, Table, Text

# This is in shares of the font's size.
_HIGHEST_NAME = 2.8


def join_upper_heads(blocks: list[Block], phrases: list[Text]) -> list[Block]:
    """Such names close the gutters under them, so they were taken for lines of text."""
    for index, table in enumerate(blocks):
        if not isinstance(table, Table) or not table.has_bold_head:
            continue
        names = [p for p in phrases if 0 < table.top - p.baseline < _HIGHEST_NAME * p.size]
        if len(names) < 2 or not all(name.is_bold for name in names):
            continue
        orders = {name.order for name in names}
        before = [each for each in blocks[:index] if isinstance(each, Prose)]
        lines = [line for prose in before for line in prose.lines if line.order in orders]
        is_loose = len(" ".join(each.text for each in lines)) == len(
            " ".join(name.text for name in names)
        )
        if is_loose and (head := _joined_head(names, table)):
            table.rows[0] = head
            for prose in before:
                prose.lines = [line for line in prose.lines if line not in lines]
    return [block for block in blocks if isinstance(block, Table) or block.lines]


def _joined_head(names: list[Text], table: Table) -> list[Cell] | None:
    """Return None unless each name heads a column of its own, or is centred over several."""
    lower = table.rows[0]
    first = min((row[0] for row in table.rows), key=lambda cell: cell.left)
    own = [name for name in names if name.right < lower[0].left or name.left > lower[-1].right]
    groups: dict[Text, list[Cell]] = {name: [] for name in names if name not in own}
    if not groups:
        return None
    head = [Cell(name.text, name.left, name.right) for name in own]
    for cell in lower:
        if cell.left < first.right:
            head.append(cell)
            continue
        name = min(groups, key=lambda each: abs(2 * each.middle - cell.left - cell.right))
        groups[name].append(cell)
        head.append(cell._replace(text=f"{name.text} / {cell.text}"))
    for name, cells in groups.items():
        if len(cells) < 2:
            return None
        left, right = cells[0].left, cells[-1].right
        if abs(name.middle - (left + right) / 2) > (right - left) / (4 * len(cells)):
            return None
    return sorted(head, key=lambda cell: cell.left)
