"""Finds the headers and footers that run from page to page."""

import re
from collections import Counter
from collections.abc import Iterator

from deskhand.documents.pdf.lines import joined, lines_of
from deskhand.documents.pdf.model import Line, Page, Text

_MARGIN_SHARE = 0.12
_MOST_LINES = 3
_MOST_UNNUMBERED_PAGES = 30
_PAGE_WORDS = r"\b(?:page|p\.|страница|стр\.?|лист|seite|página)|หน้า(?:ที่)?"
_PAGE = re.compile(f"(?:{_PAGE_WORDS}) ?$", re.IGNORECASE)
_PAGE_LABEL = re.compile(rf"{_PAGE_WORDS}|\b(?:of|из|von|de)\b|จาก", re.IGNORECASE)
_Key = tuple[str, int]


def take_running_lines(pages: list[Page], body_size: float) -> list[list[Text]]:
    """Take them out of the pages. Return for each page those that it is the first to show."""
    found = [
        [(line, list(_keys(line, number, body_size))) for line in _margin_lines(page)]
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
                is_page_number = is_numbered and not _has_words(whole.text)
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
        for count in range(min(_MOST_LINES, len(lines) - (not page.tables)), 0, -1):
            line, gap = inward[count - 1], depths[count] - depths[count - 1]
            is_row = len(line) > 1 and gap < 1.4 * (depths[count + 1] - depths[count])
            is_row = is_row and count < len(inward) and len(inward[count]) > 1
            is_outer = depths[count - 1] < _MARGIN_SHARE * page.height
            if is_outer and gap > 1.6 * line[0].size and not is_row:
                yield from inward[:count]
                break


def _keys(line: Line, page_number: int, body_size: float) -> Iterator[_Key]:
    """Yield the line as it is, and without each number that may be the page's.

    "Room 2" on page 2 is no page number. One is named so, stands apart, or is in small print.
    """
    whole = joined(line)
    text, level = whole.text, round(whole.baseline / 10)
    yield text, level
    is_small = whole.size < 0.9 * body_size
    for number in re.finditer(r"(?<![\d.,])\d{1,4}(?![.,]?\d)", text):
        before, behind = text[: number.start()], page_number - int(number[0])
        is_apart = any(number[0] in each.text and not _has_words(each.text) for each in line)
        if 0 <= behind <= _MOST_UNNUMBERED_PAGES and (is_small or is_apart or _PAGE.search(before)):
            yield f"{before}\0{behind}{text[number.end() :]}", level


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, _PAGE_LABEL.sub("", text)))
