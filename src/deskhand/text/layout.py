"""Find the parts of a whole page by their shape: its title, its lead, and what only points away."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from deskhand.text.passages import Kind, Passage, without_link_targets

_LEAD_PARAGRAPH_CHARS = 80
_LEAD_SEARCH_PASSAGES = 200
_FEWEST_CITATIONS = 3

_LIST_ITEM = re.compile(r"\s*+(?:[-*]|\d{1,4}\.|\[\^?\d{1,4}\]:?) ")
# A mark that leads back to the text, or what only the description of a publication has.
_CITATION = re.compile(
    r"\A.{0,20}(?<!\w)[\^↑][ \]*]|\(\d{4}[a-z]?\)\. |\b(?:doi|DOI|arXiv)\b|\b(?:pp|С)\. \d| // "
)
# The words of a heading or a list item, less its number and any "(edit)" after them.
_NAME = re.compile(r"[\W\d]*+([^(\[\]\n]*)")
_LINK_TEXT = re.compile(r"\[[^\[\]]*+\](?=\()")
_WORD_CHARACTER = re.compile(r"\w")


def find_title(passages: Sequence[Passage]) -> int | None:
    """Return the heading that names the whole page, if it has one such heading and no more."""
    titles = [
        index
        for index, passage in enumerate(passages)
        if passage.kind is Kind.HEADING and passage.text.lstrip("\ufeff\r\n ").startswith("# ")
    ]
    return titles[0] if len(titles) == 1 else None


def find_lead(passages: Sequence[Passage], title: int) -> range:
    """Return the prose that introduces the page: the longest run in the first section with any.

    An info box parts the lead from the notices and captions that stand above it.
    """
    runs: list[range] = []
    for members in _paragraphs(passages, title):
        first = passages[members[0]]
        if runs and first.headings != passages[runs[0].start].headings:
            break
        if first.kind is not Kind.PROSE:
            continue
        if runs and runs[-1].stop == members[0]:
            runs[-1] = range(runs[-1].start, members[-1] + 1)
        elif _says_something(passages, members):
            runs.append(range(members[0], members[-1] + 1))
    return max(runs, key=lambda run: sum(len(passages[i].text) for i in run), default=range(0))


def find_opening(passages: Sequence[Passage]) -> int:
    """Return where the document starts to say something, past any menus, badges and bylines."""
    for members in _paragraphs(passages, 0):
        if passages[members[0]].kind is Kind.TABLE_HEADER or _says_something(passages, members):
            # A few short lines before it, such as a price, are part of the opening.
            starts = (0, *passages[members[0]].headings)
            return next((i for i in starts if _is_brief(passages[i : members[0]])), members[0])
    return 0


def find_pointers(passages: Sequence[Passage]) -> set[int]:
    """Return the passages of menus, contents lists and references.

    They are full of the page's key words, but only say where the facts are.
    """
    headings = [index for index, passage in enumerate(passages) if passage.kind is Kind.HEADING]
    names = {_name(passages[index].text) for index in headings} - {""}
    pointers = {index for index, passage in enumerate(passages) if _is_links(passage)}
    for start, end in pairwise([0, *headings, len(passages)]):
        lines = list(_lines(passages, start, end))
        items = [(span, text) for span, text in lines if _LIST_ITEM.match(text)]
        pointers.update(span.start for span, text in items if _name(text) in names)
        citations = [span for span, text in items if _CITATION.search(text)]
        # Not every reference has a telling mark, so a list is judged as a whole.
        if len(citations) >= max(_FEWEST_CITATIONS, len(items) / 3):
            pointers.update(index for span, _ in items for index in span)
    return pointers


def _lines(passages: Sequence[Passage], start: int, end: int) -> Iterator[tuple[range, str]]:
    for index in range(start, end):
        if passages[index].text.endswith("\n") or index == end - 1:
            if passages[start].kind in (Kind.PROSE, Kind.LABEL):
                yield range(start, index + 1), "".join(p.text for p in passages[start : index + 1])
            start = index + 1


def _name(text: str) -> str:
    found = _NAME.match(text)
    return found[1].strip() if found else ""


def _is_links(passage: Passage) -> bool:
    """Say whether it is links and nothing else. A link with a price beside it is a fact."""
    if "](" not in passage.text or passage.kind is not Kind.PROSE:
        return False
    unlinked = without_link_targets(_LINK_TEXT.sub("]", passage.text))
    return not _WORD_CHARACTER.search(unlinked)


def _paragraphs(passages: Sequence[Passage], start: int) -> list[list[int]]:
    """Return the first paragraphs and table headers from `start` on, each as its passages."""
    paragraphs: dict[int, list[int]] = {}
    for index, passage in enumerate(passages[start : start + _LEAD_SEARCH_PASSAGES], start):
        if passage.kind in (Kind.PROSE, Kind.TABLE_HEADER):
            paragraphs.setdefault(passage.paragraph, []).append(index)
    return list(paragraphs.values())


def _says_something(passages: Sequence[Passage], members: Sequence[int]) -> bool:
    text = without_link_targets("".join(passages[index].text for index in members))
    unlinked = sum(len(part.rpartition("]")[2]) for part in text.split("["))
    return unlinked >= max(_LEAD_PARAGRAPH_CHARS, len(text) // 2)


def _is_brief(lines: Sequence[Passage]) -> bool:
    text = "".join(line.text for line in lines)
    return "](" not in text and len(text) <= 3 * _LEAD_PARAGRAPH_CHARS
