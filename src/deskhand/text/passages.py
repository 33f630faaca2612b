"""Cut markdown into passages: the smallest pieces that an excerpt keeps or drops."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

PASSAGE_CHARS = 320
LINK_TARGET = re.compile(r"\]\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+\)")

_LINE = re.compile(r"\s*+\S[^\n]*+(?:\s*+\Z|\n(?:[^\S\n]*+\n)*+)")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_HEADING = re.compile(r"[\ufeff\r\n]*+ {0,3}(#{1,6})[ \t\xa0]+\S")
_UNDERLINE = re.compile(r" {0,3}(={3,}+|-{3,}+)\s*+\Z")
# A bold line with a number in it is more often a price than a title.
_LABEL = re.compile(r"\s*+(?:\*\*[^*\n\d]{1,160}+\*\*:?|[^\n|]{1,160}[?？؟][*_]{0,2})\s*+\Z")
_LABEL_LEVEL = 7
_FENCE = re.compile(r"[\s>]*+(?:(?:[-*]|\d+\.) )?(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]++\r?$", re.MULTILINE)
# A full stop after a lone letter or a short capitalised word is taken for an abbreviation.
# Footnote marks stay with the sentence before them, and so does a spaced quote, as in French.
_SENTENCE_END = re.compile(
    r"(?:\.(?<!\b\w\.)(?<!\b[A-ZА-Я][a-zа-я]\.)(?<!\bet al\.)|[!?…؟।۔։።])[\"'”’»)*]{0,3}"
    r"(?: (?:»|”|'')(?!\w))?+(?:\[\d{1,3}\]){0,5}\s++(?![a-zа-я])"
    r"|[。！？][”」』）]?\s*"
)
_SHORTEST_SENTENCE_CHARS = 12
_WRAPPED_LINE_CHARS = 50
_UNDERLINED_CHARS = 160
_LONGEST_LINK_CHARS = 2000
_LONGEST_ROW_CHARS = 2 * PASSAGE_CHARS


class Kind(Enum):
    HEADING = auto()
    LABEL = auto()  # a question or a bold line, which heads what follows as in a FAQ
    PROSE = auto()
    TABLE_HEADER = auto()
    TABLE_ROW = auto()
    FENCE = auto()
    CODE = auto()


@dataclass(slots=True)
class Passage:
    """A piece of the text with the space after it, so that neighbours join up as they stood."""

    text: str
    kind: Kind
    paragraph: int
    headings: tuple[int, ...]
    """The passages that head its section, outermost first. A heading is its own last."""
    frame: list[int]
    """The passages that it cannot be read without: a table's header, a code block's fences."""


def split_passages(text: str) -> list[Passage]:
    """Passages which, joined, are the text, with a lone CR as LF. It must not be blank."""
    splitter = _Splitter()
    for line in _LINE.findall(_LONE_RETURN.sub("\n", text)):
        splitter.read(line)
    splitter.end_prose()
    return splitter.passages


def without_link_targets(text: str) -> str:
    return LINK_TARGET.sub("]", text) if "](" in text else text


def link_across(text: str, cut: int) -> range | None:
    """Where the link stands that a cut here would break, if there is one."""
    opening = text.rfind("[", max(0, cut - _LONGEST_LINK_CHARS), cut)
    if opening < 0:
        return None
    closing = text.find("]", opening, opening + PASSAGE_CHARS)
    target = LINK_TARGET.match(text, closing) if closing >= 0 else None
    return range(opening, target.end()) if target and target.end() > cut else None


def cut_before(text: str, start: int, limit: int) -> int:
    """The best place after `start` and up to `limit` to end a piece of `text`."""
    if limit >= len(text):
        return len(text)
    earliest = (start + limit) // 2
    for separators in (("; ", ", ", "，", "；", "، "), (" ", "、", "\t")):
        cut = max(text.rfind(mark, earliest, limit) + len(mark) for mark in separators)
        if cut > max(earliest, start + 1):
            return cut
    for cut in range(limit, earliest, -1):
        if not unicodedata.category(text[cut]).startswith("M"):
            return cut
    return limit


class _Splitter:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self._paragraph = 0
        self._levels: list[int] = []
        self._headings: tuple[int, ...] = ()
        self._frame: list[int] = []
        self._fence = ""
        self._prose: list[str] = []  # lines that run on from one another, not yet cut

    def read(self, line: str) -> None:
        if self._prose and "|" in self._prose[-1] and _TABLE_RULE.match(line):
            header = self._prose.pop()
            self.end_prose()
            self._frame = [len(self.passages)]
            self._add(header + line, Kind.TABLE_HEADER)
        elif (underline := _UNDERLINE.match(line)) and self._may_be_underlined():
            level = 1 if "=" in underline[1] else 2
            self._read_heading(self._prose.pop() + line, Kind.HEADING, level)
        else:
            if self._prose and not _runs_on(self._prose[-1], line):
                self.end_prose()
            self._read_line(line)
        if "\n" in line[len(line.rstrip()) :].replace("\n", "", 1) and not self._fence:
            self.end_prose()
            self._paragraph += 1
            self._frame = []

    def end_prose(self) -> None:
        for sentence in _sentences("".join(self._prose)):
            self._add(sentence, Kind.PROSE)
        self._prose = []

    def _may_be_underlined(self) -> bool:
        """A heading is one short line that begins its paragraph. Front matter's last is not."""
        begins = not self.passages or self.passages[-1].paragraph != self._paragraph
        return begins and len(self._prose) == 1 and len(self._prose[0]) < _UNDERLINED_CHARS

    def _read_line(self, line: str) -> None:
        if self._fence:
            self._read_code(line)
        elif fence := _FENCE.match(line):
            self._fence, self._frame = fence[1], [len(self.passages)]
            self._add(line, Kind.FENCE)
        elif (heading := _HEADING.match(line)) and len(without_link_targets(line)) < PASSAGE_CHARS:
            self._read_heading(line, Kind.HEADING, level=len(heading[1]))
        elif self._frame and "|" in line:
            self._paragraph += 1
            for piece in [line] if len(line) <= _LONGEST_ROW_CHARS else _pieces(line):
                self._add(piece, Kind.TABLE_ROW)
        elif not self._prose and _LABEL.match(line):
            self._read_heading(line, Kind.LABEL, level=_LABEL_LEVEL)
        else:
            self._frame = []
            self._prose.append(line)

    def _read_code(self, line: str) -> None:
        bare = line.strip(" \t>\r\n")
        if bare.startswith(self._fence) and not bare.strip(self._fence[0]):
            self._frame.append(len(self.passages))
            self._add(line, Kind.FENCE)
            self._fence, self._frame = "", []
        else:
            for piece in _pieces(line):
                self._add(piece, Kind.CODE)

    def _read_heading(self, line: str, kind: Kind, level: int) -> None:
        self._levels = [*(outer for outer in self._levels if outer < level), level]
        self._headings = (*self._headings[: len(self._levels) - 1], len(self.passages))
        self._frame = []
        self._paragraph += 1
        self._add(line, kind)
        self._paragraph += 1

    def _add(self, text: str, kind: Kind) -> None:
        self.passages.append(Passage(text, kind, self._paragraph, self._headings, self._frame))


def _runs_on(line: str, following: str) -> bool:
    """Whether a line was only wrapped, as in a PDF or an email, in the middle of a sentence."""
    return len(line) >= _WRAPPED_LINE_CHARS and following.lstrip()[:1].islower()


def _sentences(line: str) -> Iterator[str]:
    start = 0
    for stop in _SENTENCE_END.finditer(line):
        if stop.end() - start >= _SHORTEST_SENTENCE_CHARS and not _in_link(line, start, stop.end()):
            yield from _pieces(line[start : stop.end()])
            start = stop.end()
    yield from _pieces(line[start:])


def _in_link(line: str, start: int, position: int) -> bool:
    start = max(start, position - PASSAGE_CHARS)
    return line.rfind("[", start, position) > line.rfind("]", start, position)


def _pieces(text: str) -> Iterator[str]:
    """Pieces of even size, none much over PASSAGE_CHARS, and never half a link."""
    start, end = 0, len(text.rstrip())
    while end - start > PASSAGE_CHARS:
        parts = (end - start) // PASSAGE_CHARS + 1
        cut = cut_before(text, start, start + (end - start) // parts)
        if link := link_across(text, cut):
            cut = link.stop
        if cut >= end:
            break
        yield text[start:cut]
        start = cut
    if start < len(text):
        yield text[start:]
