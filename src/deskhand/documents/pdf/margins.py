"""Finds the headers and footers that run from page to page."""

import re
from collections import Counter
from collections.abc import Iterator

from deskhand.documents.pdf.lines import joined, lines_of
from deskhand.documents.pdf.model import Line, Page, Text

_MARGIN_SHARE = 0.12
_MOST_LINES = 3
_MOST_UNNUMBERED_PAGES = 30
_LABEL_LETTERS = len("Страница из")
_Key = tuple[str, int]


def take_running_lines(pages: list[Page], body_size: float) -> list[list[Text]]:
    """Take them out of the pages. Return for each page those that it is the first to show."""
    found = [
        [(line, list(_keys(joined(line), number, body_size))) for line in _margin_lines(page)]
        for number, page in enumerate(pages, 1)
    ]
    counts = Counter(key for lines in found for key in {k for _, keys in lines for k in keys})
    # Left and right pages may differ.
    needed = max(2, 0.4 * sum(bool(page.phrases) for page in pages))
    said: set[_Key] = set()
    firsts: list[list[Text]] = []
    for page, lines in zip(pages, found, strict=True):
        firsts.append([])
        for line, keys in lines:
            if running := {key for key in keys if counts[key] >= needed}:
                page.phrases = [phrase for phrase in page.phrases if phrase not in line]
                whole = joined(line)
                is_numbered = any("\0" in text for text, _ in running)
                is_page_number = is_numbered and sum(map(str.isalpha, whole.text)) <= _LABEL_LETTERS
                if said.isdisjoint(running) and not is_page_number:
                    firsts[-1].append(whole)
                said |= running
    return firsts


def _margin_lines(page: Page) -> Iterator[Line]:
    """Yield the outermost lines if they stand off from the rest, as no table's head does."""
    lines = lines_of(page.phrases)
    for inward, edge in ((lines, 0.0), (lines[::-1], page.height)):
        ruled = [abs(y - edge) for table in page.tables for y in (table.top, table.bottom)]
        nearest_table = min(ruled, default=page.height)
        depths = [abs(line[0].baseline - edge) for line in inward[: _MOST_LINES + 2]]
        depths = [min(depth, nearest_table) for depth in (*depths, page.height, page.height)]
        for count in range(min(_MOST_LINES, len(lines)), 0, -1):
            line, gap = inward[count - 1], depths[count] - depths[count - 1]
            is_row = len(line) > 1 and gap < 1.4 * (depths[count + 1] - depths[count])
            is_row = is_row and count < len(inward) and len(inward[count]) > 1
            is_outer = depths[count - 1] < _MARGIN_SHARE * page.height
            if is_outer and gap > 1.6 * line[0].size and not is_row:
                yield from inward[:count]
                break


def _keys(line: Text, page_number: int, body_size: float) -> Iterator[_Key]:
    """Yield the line as it is, and without each number that may be the page's."""
    level = round(line.baseline / 10)
    yield line.text, level
    if line.is_bold or line.size > 1.1 * body_size:  # It may be a heading, such as "Day 2".
        return
    for number in re.finditer(r"(?<![\d.,])\d{1,4}(?![.,]?\d)", line.text):
        if 0 <= (behind := page_number - int(number[0])) <= _MOST_UNNUMBERED_PAGES:
            yield f"{line.text[: number.start()]}\0{behind}{line.text[number.end() :]}", level
