"""Writes the markdown that all kinds of office document have in common."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from deskhand.documents.notation import lowered, not_read, raised, struck
from deskhand.documents.tables import break_between, markdown_table, with_one_header

WIDEST_TABLE = 1024
_HEADING = re.compile(r"^#+ ")
# A clause whose number was typed by hand has a tab too.
_TABBED_ROW = re.compile(r"(?!\S{0,8}[\d.)•–—-]\t[^\t]*$|\[\^)[^\t\n]{1,80}\t|\t")
# Before words a tab is only an indent. Before numbers alone it leaves the first column empty.
_UNNAMED_ROW = re.compile(r"\t+\d[\d\t .,:–-]*")
_LIST_ITEM = re.compile(r" *(?:-|\d+[.)]) ")


class Run(NamedTuple):
    text: str
    shift: int = 0
    """Above 0 the text is raised, and below 0 lowered."""
    is_struck: bool = False


def write_runs(runs: Iterable[Run]) -> str:
    parts = []
    filled = (run for run in runs if run.text)
    for (shift, is_struck), alike in groupby(filled, lambda run: (run.shift, run.is_struck)):
        text = "".join(run.text for run in alike)
        text = raised(text) if shift > 0 else lowered(text) if shift < 0 else text
        parts.append(struck(text) if is_struck else text)
    return "".join(parts)


def write_link(text: str, address: str) -> str:
    if not text.strip() or not address.lower().startswith(("http:", "https:", "mailto:", "tel:")):
        return text
    address = address.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
    return address if text.strip() == address else f"[{text}]({address})"


def write_paragraph(text: str, label: str = "", depth: int = 0, heading: int = 0) -> str:
    """`label` is the paragraph's number or bullet, and `depth` its level in its list, from 0."""
    text = re.sub(r"[ \t]+" if label else " +", " ", text).rstrip()
    text = text if _UNNAMED_ROW.fullmatch(text) else text.lstrip()
    if not text:
        return ""
    if heading:
        return " ".join(["#" * min(heading, 6), *label.strip("-").split(), *text.split()])
    # Only markdown's own kinds of item can be indented without turning into code.
    indent = "  " * depth if label == "-" else ""
    return f"{indent}{label} {text}" if label else text


def write_blocks(blocks: Iterable[str]) -> str:
    parts, was_item = [], False
    for block in _with_tabbed_tables(filter(None, blocks)):
        is_item = bool(_LIST_ITEM.match(block))
        parts += ["\n" if is_item and was_item else "\n\n", block]
        was_item = is_item
    return "".join(parts[1:])


def _with_tabbed_tables(blocks: Iterable[str]) -> Iterator[str]:
    """People often set a price list with tabs, where two in turn may leave a column empty."""
    for is_tabbed, group in groupby(blocks, lambda block: bool(_TABBED_ROW.match(block))):
        alike = list(group)
        rows = [line.split("\t") for block in alike for line in block.split("\n") if is_tabbed]
        filled = [[cell for cell in row if cell.strip()] for row in rows]
        if len({len(row) for row in filled}) == 1:
            rows = filled
        elif rows and (filled[0] != rows[0] or max(map(len, rows)) > len(rows[0])):
            rows = []  # These tabs only pad, so they do not tell the column.
        if len(rows) > 1:
            yield markdown_table(rows, has_header=len(rows[0]) > 2)
        else:
            yield from (re.sub(r"[ \t]*\t[ \t]*", " ", block.lstrip("\t")) for block in alike)


def write_table(rows: list[list[list[str]]]) -> list[str]:
    """Each cell is a list of blocks. A merged cell is the same list in each place that it covers.

    A table of one row or column, or around other tables, only lays its blocks out.
    """
    cells = list({id(cell): cell for row in rows for cell in row}.values())
    blocks = [block for cell in cells for block in cell]
    if len(rows) == 1 and all(len(cell) < 2 for cell in cells) and "\n" not in "".join(blocks):
        return [" | ".join(blocks)]
    if len(rows) < 2 or max(map(len, rows)) < 2 or any("\n| --- |" in block for block in blocks):
        return blocks
    texts = [[_cell_text(cell) for cell in _without_repeated_title(row)] for row in rows]
    return [markdown_table(with_one_header(texts))]


def _cell_text(blocks: list[str]) -> str:
    lines = [line.strip() for block in blocks for line in _HEADING.sub("", block).splitlines()]
    pairs = pairwise(["", *filter(None, lines)])
    return "".join((break_between(above, line) or " ") + line for above, line in pairs).strip()


def _without_repeated_title(row: list[list[str]]) -> list[list[str]]:
    filled = {id(cell) for cell in row if any(cell)}
    return row[:1] if len(filled) == 1 and any(row[0]) else row


def write_unread(thing: str, description: str | None = None) -> str:
    words = " ".join((description or "").split())[:200]
    return not_read(f'{thing} described as "{words}"' if words else thing)
