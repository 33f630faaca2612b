"""Cuts a document's Markdown into the passages that a search gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby

from deskhand.documents.pages import split_pages
from deskhand.text import passages as sentences
from deskhand.text.passages import Kind, split_passages

# Five of these fill a tool's answer.
_PASSAGE_CHARS = 780
_LONGEST_ROW_CHARS = 2000
_SECTION_CHARS = 300
_HEADS = (Kind.HEADING, Kind.LABEL, Kind.TABLE_HEADER)


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    """It is as the document has it, except that a table's rows follow their header."""
    section: str
    """These are the headings above the text, outermost first, with ` > ` between them."""
    page: int | None

    @property
    def in_context(self) -> str:
        """This is what a model should read, since the text alone may not name its subject."""
        return f"{self.section}\n{self.text}" if self.section else self.text

    @property
    def hash(self) -> str:
        """It is the same wherever `in_context` is, so what a model made of that can be kept."""
        return sha256(self.in_context.encode()).hexdigest()[:32]


def split_document(markdown: str, title: str, has_pages: bool) -> list[Passage]:
    """Return the passages in order. None spans two pages."""
    pages: list[tuple[int | None, str]] = [*split_pages(markdown)] if has_pages else []
    pages = [page for page in pages or [(None, markdown)] if page[1].strip()]
    if not pages:
        return []
    # The pages are cut as one text, so that a heading also holds on the pages after its own.
    pieces = split_passages("".join(f"{text}\n\n" for _, text in pages))
    page_of = _pages_of(pieces, pages)
    return [
        Passage(_text(pieces, group), _section(pieces, group[0], title), page)
        for page, numbers in groupby(range(len(pieces)), page_of.__getitem__)
        for group in _groups(pieces, list(numbers))
    ]


def cut_short(text: str, chars: int, what: str) -> str:
    """Return the text within so many characters. A mark says so if its end is left out."""
    if len(text) <= chars:
        return text
    mark = f" [The rest of this {what} is too long to show]"
    return text[: sentences.cut_before(text, 0, chars - len(mark))].rstrip() + mark


def _pages_of(
    pieces: list[sentences.Passage], pages: list[tuple[int | None, str]]
) -> list[int | None]:
    found, remaining = [], iter(pages)
    page, left = None, 0
    for piece in pieces:
        # A piece takes the blank lines after it, so only other characters tell where a page ends.
        if left <= 0:
            page, text = next(remaining, (page, ""))
            left += _printed_chars(text)
        found.append(page)
        left -= _printed_chars(piece.text)
    return found


def _printed_chars(text: str) -> int:
    return sum(map(len, text.split()))


def _groups(pieces: list[sentences.Passage], numbers: list[int]) -> Iterator[list[int]]:
    """Gather pieces into passages. A heading starts one, and a paragraph that fits stays whole."""
    group: list[int] = []
    size, has_body = 0, False
    for block in _blocks(pieces, numbers):
        first, length = pieces[block[0]], sum(len(pieces[n].text) for n in block)
        starts_section = first.kind in (Kind.HEADING, Kind.LABEL)
        # A table's header must leave room for a row.
        overflows = size + length * (2 if first.kind is Kind.TABLE_HEADER else 1) > _PASSAGE_CHARS
        if (has_body and (starts_section or overflows)) or size > 2 * _PASSAGE_CHARS:
            yield group
            group, has_body = [], False
            size = min(len(_header(pieces, block[0])), _PASSAGE_CHARS // 2)
        group += block
        size += length
        has_body = has_body or first.kind not in _HEADS
    yield group


def _blocks(pieces: list[sentences.Passage], numbers: list[int]) -> Iterator[list[int]]:
    """Give the paragraphs and rows, and those that are too long sentence by sentence."""
    for (_, kind), found in groupby(numbers, lambda n: (pieces[n].paragraph, pieces[n].kind)):
        block = list(found)
        longest = _LONGEST_ROW_CHARS if kind is Kind.TABLE_ROW else _PASSAGE_CHARS
        if sum(len(pieces[n].text) for n in block) <= longest:
            yield block
        else:
            yield from ([n] for n in block)


def _header(pieces: list[sentences.Passage], number: int) -> str:
    piece = pieces[number]
    return pieces[piece.frame[0]].text if piece.kind is Kind.TABLE_ROW else ""


def _text(pieces: list[sentences.Passage], group: list[int]) -> str:
    header = _header(pieces, group[0])
    if len(header) > _LONGEST_ROW_CHARS:
        # The padding and the rule go first, since only the names tell anything.
        names = " ".join(header.strip().partition("\n")[0].split())
        header = cut_short(names, _LONGEST_ROW_CHARS - 1, "header") + "\n"
    return (header + "".join(pieces[n].text for n in group)).strip("\n").rstrip()


def _section(pieces: list[sentences.Passage], first: int, title: str) -> str:
    above = [_heading(pieces[n]) for n in pieces[first].headings if n != first]
    if _heading(pieces[first]) != title:
        above.insert(0, title)
    return " > ".join(dict.fromkeys(filter(None, above)))[-_SECTION_CHARS:]


def _heading(piece: sentences.Passage) -> str:
    """Return a heading's words, without its marks or its underline."""
    return piece.text.strip().partition("\n")[0].strip("#* \t\r\xa0")
