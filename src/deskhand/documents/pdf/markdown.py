"""Writes a PDF's pages as markdown: headings, paragraphs, lists and tables."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from deskhand.documents.notation import not_read
from deskhand.documents.pdf.grid import carry_head, grid_of, head_of
from deskhand.documents.pdf.layout import arrange
from deskhand.documents.pdf.lines import BULLETS, is_right_to_left, is_value, space_at_wrap
from deskhand.documents.pdf.margins import take_running_lines
from deskhand.documents.pdf.model import Block, Page, Prose, Table, Text
from deskhand.documents.pdf.unruled import LIST_MARK
from deskhand.documents.tables import markdown_table, with_one_header

_LARGER = 1.15
_LONGEST_HEADING = 150
_WORD = re.compile(r"\w+(?:-\w+)*")
_BULLET = re.compile(f"^[{BULLETS}] *")
_SPLIT_WORD = re.compile(r"(\w+)([-\u2010\xad])$")


def write_pages(pages: list[Page]) -> list[str]:
    writer = _Writer(pages)
    margins = take_running_lines(pages, writer.body_size)
    written, open_table = [], None
    for page, running in zip(pages, margins, strict=True):
        blocks = arrange(page.phrases, page.tables)
        if open_table and blocks and isinstance(blocks[0], Table):
            carry_head(open_table, blocks[0])
        last = blocks[-1] if blocks else None
        open_table = last if isinstance(last, Table) and last.bottom > 0.6 * page.height else None
        headers = [Prose([line]) for line in running if line.baseline < page.height / 2]
        footers = [Prose([line]) for line in running[::-1] if line.baseline >= page.height / 2]
        parts = [text for block in (*headers, *blocks, *footers) for text in writer.block(block)]
        parts += page.asides
        if page.unread:
            parts.append(not_read(*page.unread))
        written.append("\n\n".join(filter(None, parts)).replace("\xad", ""))
    return written


class _Writer:
    def __init__(self, pages: list[Page]) -> None:
        phrases = [phrase for page in pages for phrase in page.phrases]
        sizes, bold = Counter[int](), 0
        for phrase in phrases:
            sizes[round(phrase.size)] += len(phrase.text)
            bold += phrase.is_bold * len(phrase.text)
        self.body_size = max(sizes, key=lambda size: sizes[size], default=0)
        self._heading_sizes = sorted(size for size in sizes if size >= _LARGER * self.body_size)
        self._is_bold_rare = bold < sizes.total() / 2
        self._words = Counter(_WORD.findall(" ".join(phrase.text for phrase in phrases).lower()))

    def block(self, block: Block) -> Iterator[str]:
        if isinstance(block, Table):
            yield _table(block)
            return
        edges = min(line.left for line in block.lines), max(line.right for line in block.lines)
        for lines in _paragraphs(block):
            if level := self._heading_level(lines):
                yield f"{'#' * level} {' '.join(self._text(lines, edges).split())}"
            else:
                yield self._text(lines, edges)

    def _heading_level(self, lines: list[Text]) -> int:
        text, size = " ".join(line.text for line in lines), round(lines[0].size)
        if len(text) > _LONGEST_HEADING or not any(map(str.isalpha, text)) or _BULLET.match(text):
            return 0
        is_bold_line = self._is_bold_rare and len(lines) == 1 and lines[0].is_bold
        if size in self._heading_sizes or (
            is_bold_line and size >= self.body_size and text[-1] not in ".,;" and not is_value(text)
        ):
            return min(1 + sum(other > size for other in self._heading_sizes), 4)
        return 0

    def _text(self, lines: list[Text], edges: tuple[float, float]) -> str:
        parts = [_BULLET.sub("- ", lines[0].text)]
        for line, following in pairwise(lines):
            if not _is_wrapped(line, following, *edges):
                parts.append("\n")
            elif split := _SPLIT_WORD.search(line.text[-40:]):
                if self._is_one_word(split[1], split[2], following.text):
                    parts[-1] = parts[-1][:-1]
            else:
                parts.append(space_at_wrap(line, following))
            parts.append(_BULLET.sub("- ", following.text))
        return "".join(parts)

    def _is_one_word(self, start: str, hyphen: str, rest: str) -> bool:
        """The rest of the document shows whether a hyphen at a line's end belongs to the word."""
        end = _WORD.match(rest)
        if not end or not start.isalpha() or not rest[0].islower():
            return False
        start, words = start.lower(), self._words
        if hyphen != "-" or words[start + end[0]]:
            return True
        return len(start) > 1 and not words[f"{start}-{end[0]}"] and words[end[0]] < 2


def _paragraphs(prose: Prose) -> Iterator[list[Text]]:
    steps = sorted((b.baseline - a.baseline) / b.size for a, b in pairwise(prose.lines))
    usual = min(max(steps[len(steps) // 4], 1.1), 2) if steps else 0
    lines = [prose.lines[0]]
    for line, following in pairwise(prose.lines):
        goes_on = len(line.text) > 50 and line.text[-1].isalpha() and following.text[0].islower()
        is_apart = (
            following.baseline - line.baseline > (1.8 if goes_on else 1.25) * usual * line.size
        )
        is_other_style = abs(line.size - following.size) > 0.1 * line.size or (
            line.is_bold != following.is_bold and not following.text[0].islower()
        )
        if is_apart or is_other_style:
            yield lines
            lines = []
        lines.append(following)
    yield lines


def _is_wrapped(line: Text, following: Text, left: float, right: float) -> bool:
    """Return whether a line ended only because the next word did not fit on it."""
    first_word = following.text.split()[0]
    if first_word[0] in BULLETS + "☐☑" or LIST_MARK.fullmatch(first_word):
        return False
    letter = (following.right - following.left) / len(following.text)
    room = line.left - left if is_right_to_left(line.text) else right - line.right
    if room > letter * (min(len(first_word), 15) + 3):
        return False
    if first_word[0].islower() or not space_at_wrap(line, following):
        return right - left > 8 * line.size
    # The longest lines of an address or a price list also reach the edge.
    is_item = line.text[-1].isdigit() or line.text[-1] in ".:!?"
    is_mid_sentence = line.text.split()[-1].islower()
    return right - left > (14 if is_mid_sentence else 25) * line.size and not is_item


def _table(table: Table) -> str:
    grid, head = grid_of(table.rows), head_of(table)
    if len(grid) == 1:
        return " ".join(filter(None, grid[0]))
    return markdown_table(with_one_header(grid), has_header=bool(head))
