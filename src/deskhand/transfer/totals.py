"""Leaves out the rows of a report that add up other rows, and the signatures below them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from deskhand.documents.cells import cell_text, is_filled
from deskhand.transfer.source import ImportSource, format_count, format_list

NumberedRow = tuple[int, Sequence[Any]]
"""A row's number, as a spreadsheet shows it, comes before its cells."""

# "Total" and "รวม" also begin the names of products, so only certain words may follow them.
_LABEL = re.compile(
    r"\s*(?:(?:grand |sub-? ?)?totals?(?: (?:for|of|amount|due|sum|incl|excl)\b.*|.*:)?"
    r"|(?:итого?|всего|общий итог|промежуточный итог|подытог)\b.*|.* итог"
    r"|(?:ยอด)?รวม(?:ทั้ง\S+|ยอด\S*|เงิน\S*|เป็นเงิน\S*|สุทธิ|.*:)?(?: .*)?)\s*",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W\d]{5}|^\D*[^\W\d]{2}\D*$")
_LABEL_CHARS = 200
_MOST_FOOTER_ROWS = 10


def without_totals(lines: Iterator[NumberedRow], source: ImportSource) -> Iterator[NumberedRow]:
    totals: list[int] = []
    footer: list[NumberedRow] = []
    above: Sequence[Any] = ()
    after_total, line = False, next(lines, None)
    while line:
        following = next(lines, None)
        number, cells = line
        if above and _is_total(cells, above, is_last=following is None):
            totals.append(number)
            after_total = True
        elif after_total and len(footer) < _MOST_FOOTER_ROWS and _is_sparse(cells, above):
            footer.append(line)
        else:
            # The table goes on, so those were no footer.
            if after_total:
                yield from footer
                footer, after_total = [], False
            yield line
            above = cells
        line = following
    source.reading.has_totals = bool(totals)
    source.leave_out(
        len(totals),
        f"Row {totals[0]} was left out as the table's total."
        if len(totals) == 1
        else f"These rows were left out as totals: {format_list(totals)}.",
    )
    source.leave_out(
        len(footer), f"Left out as a footer below the total: {format_count(len(footer), 'row')}."
    )


def _is_total(cells: Sequence[Any], above: Sequence[Any], *, is_last: bool) -> bool:
    """A total says so. It also has gaps where the row above has none, or only figures."""
    label = next(filter(is_filled, cells))
    if not isinstance(label, str) or len(label) > _LABEL_CHARS or not _LABEL.fullmatch(label):
        return False
    _, *others = filter(is_filled, cells)
    has_gaps = len(others) + 1 < sum(map(is_filled, above))
    has_figures = bool(others) and not any(_WORDS.search(cell_text(c)[:80]) for c in others)
    return (has_gaps or has_figures) if is_last else (has_gaps and has_figures)


def _is_sparse(cells: Sequence[Any], above: Sequence[Any]) -> bool:
    return 2 * sum(map(is_filled, cells)) <= sum(map(is_filled, above))
