"""Joins words into phrases and lines, with raised text and right-to-left text as they are read."""

import re
import unicodedata
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from deskhand.documents.notation import lowered, raised, struck
from deskhand.documents.pdf.glyphs import UNKNOWN, WORD_GAP
from deskhand.documents.pdf.model import Line, Text
from deskhand.documents.tables import break_between

BULLETS = "•◦▪▫■●○‣⁃∙·➢►"
# Gaps are in shares of the font's size.
_WIDEST_SPACE = 0.9
_WIDEST_GAP_WITHOUT_SPACE = 0.25
_WIDEST_JUSTIFIED_SPACE = 4
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff]")
# Each letter stands for a glyph: Left to right, Right to left, Digit, Separator, Unit or Neutral.
_LEFT_TO_RIGHT_RUN = re.compile(r"L(?:[^R]*[LD])?U*|U*D+(?:SD+)*U*")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "CS": "S", "ES": "S", "ET": "U"}
_MIRRORED = str.maketrans("()[]", ")(][")
_SPLIT_SARA_AM = re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e33([\u0e48-\u0e4b]?)\u0e32")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]")


def lines_of(texts: list[Text]) -> list[Line]:
    """Group by baseline, from the top down and from left to right."""
    lines: list[Line] = []
    for text in sorted(texts, key=lambda each: each.baseline):
        first = lines[-1][0] if lines else None
        if first and text.baseline - first.baseline < 0.45 * min(first.size, text.size):
            lines[-1].append(text)
        else:
            lines.append([text])
    return [sorted(line, key=lambda each: each.left) for line in lines]


def phrases_of(words: list[Text]) -> list[Text]:
    """Join the words that only a space parts. A wider gap may be one between columns."""
    # Where spaces are drawn, a narrow gap without one already parts two cells.
    draws_spaces = sum(word.has_space_after for word in words) > len(words) / 10
    lines: list[tuple[list[Line], float]] = []
    for line in _word_lines(words):
        gaps = [_gap(*pair) for pair in pairwise(line)]
        widest, tracking = _widest_space(line, gaps), _tracking(line, gaps)
        groups = [[line[0]]]
        for (before, word), gap in zip(pairwise(line), gaps, strict=True):
            limit = widest
            if before.text[0] in BULLETS + "☐☑" and len(before.text) == len(groups[-1]) == 1:
                limit = 3
            elif draws_spaces and not _may_be_spaced(before, word):
                limit = _WIDEST_GAP_WITHOUT_SPACE + tracking
            if gap > limit:
                groups.append([])
            groups[-1].append(word)
        lines.append((groups, tracking))
    full = Counter(
        (round(group[0].left), round(group[-1].right))
        for groups, _ in lines
        for group in groups
        if len(group) > 2
    )
    ends = Counter(round(group[-1].right) for groups, _ in lines for group in groups)
    measures = [(left, right) for left, right in full if ends[right] > 2]
    return [
        _phrase(group, tracking)
        for groups, tracking in lines
        for group in _with_stretched_joined(groups, measures)
    ]


def _with_stretched_joined(groups: list[Line], measures: list[tuple[int, int]]) -> list[Line]:
    """Join the few long words that fill a justified line. A measure is a full line's two ends."""
    runs: list[list[Line]] = [[groups[0]]]
    for before, group in pairwise(groups):
        last, first = before[-1], group[0]
        is_spaced = last.has_space_after and first.order == last.order + 1
        if not (is_spaced and len(group) == len(before) == 1 and _gap(last, first) < 12):
            runs.append([])
        runs[-1].append(group)
    result = []
    for run in runs:
        words = [word for group in run for word in group]
        gaps = [_gap(*pair) for pair in pairwise(words)]
        is_stretched = (
            len(run) > 1
            and max(gaps) - min(gaps) < 0.1
            and not is_value(words[-1].text)
            and any(
                abs(words[-1].right - right) < 1 and -1 < words[0].left - left < 4 * words[0].size
                for left, right in measures
            )
        )
        result += [words] if is_stretched else run
    return result


def _may_be_spaced(before: Text, word: Text) -> bool:
    """In right-to-left text a space may be drawn with either word."""
    return before.has_space_after or bool(_RIGHT_TO_LEFT.search(before.text + word.text))


def _word_lines(words: list[Text]) -> list[Line]:
    """Group by baseline, but keep raised and lowered words with the words that they touch."""
    lines = lines_of(words)
    homes = {word: index for index, line in enumerate(lines) for word in line}
    for index, line in enumerate(lines):
        largest = max(word.size for word in line)
        for other in (*lines[index + 1 : index + 3], *lines[max(index - 2, 0) : index]):
            hosts = [word for word in other if word.size > min(w.size for w in line[:50]) * 1.1]
            if abs(other[0].baseline - line[0].baseline) > 3 * largest or len(hosts) > 200:
                continue
            for word in line if hosts else ():
                if host := next((each for each in hosts if _hangs_on(word, each)), None):
                    homes[word] = homes[host]
    grouped: dict[int, Line] = {}
    for word in sorted(words, key=lambda each: each.left):
        grouped.setdefault(homes[word], []).append(word)
    return [grouped[index] for index in sorted(grouped)]


def _hangs_on(word: Text, host: Text) -> bool:
    gap = max(word.left - host.right, host.left - word.right) / host.size
    rise = (host.baseline - word.baseline) / host.size
    return word.size < 0.9 * host.size and -0.2 < gap < 0.45 and -0.4 < rise < 0.7


def _gap(before: Text, word: Text) -> float:
    return (word.left - before.right) / max(before.size, word.size)


def _widest_space(line: Line, gaps: list[float]) -> float:
    """A justified line stretches all its spaces alike."""
    spaces = [
        gap
        for (before, word), gap in zip(pairwise(line), gaps, strict=True)
        if before.has_space_after and before.text[-1].isalpha() and word.text[0].islower()
    ]
    alike = [a for a, b in pairwise(sorted(spaces)) if b - a < 0.03 and a < _WIDEST_JUSTIFIED_SPACE]
    return max(_WIDEST_SPACE, max(alike, default=0) + 0.1)


def _tracking(line: Line, gaps: list[float]) -> float:
    """Return the gap between the letters of text that is set wide, or else 0."""
    between_letters = [
        gap
        for pair, gap in zip(pairwise(line), gaps, strict=True)
        if all(len(word.glyphs) == 1 and word.text[0].isalpha() for word in pair)
        and not pair[0].has_space_after
        and gap < 0.6
    ]
    return median(between_letters) if len(between_letters) >= max(3, len(gaps) / 3) else 0


def _phrase(words: Line, tracking: float) -> Text:
    largest = max(word.size for word in words)
    main = max(words, key=lambda word: (word.size > 0.9 * largest, len(word.text)))
    glyphs: list[str] = []
    before = None
    for (shift, is_struck), run in groupby(words, lambda w: (_shift(w, main), w.is_struck)):
        part: list[str] = []
        for word in run:
            if before and (before.has_space_after or _gap(before, word) >= WORD_GAP + tracking):
                part.append(" ")
            part += word.glyphs
            before = word
        if shift:
            part = [(raised if shift > 0 else lowered)("".join(part))]
        glyphs += [struck(_in_reading_order(part))] if is_struck else part
    text = _SPLIT_SARA_AM.sub(lambda am: f"{am[1] or am[2] or ''}\u0e33", _in_reading_order(glyphs))
    return Text(
        re.sub(f"{UNKNOWN}[{UNKNOWN} ]*{UNKNOWN}", UNKNOWN * 2, text),
        words[0].left,
        max(word.right for word in words),
        main.baseline,
        main.size,
        all(word.is_bold for word in words),
        min(word.order for word in words),
        words[-1].has_space_after,
    )


def _shift(word: Text, main: Text) -> int:
    rise = (main.baseline - word.baseline) / main.size
    return 1 if rise > 0.18 else -1 if rise < -0.04 and word.size < 0.9 * main.size else 0


def is_right_to_left(text: str) -> bool:
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def _in_reading_order(glyphs: list[str]) -> str:
    """Undo the order in which Arabic and Hebrew are drawn. Numbers in them run left to right."""
    text = "".join(glyphs)
    if not _RIGHT_TO_LEFT.search(text):
        return text
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(glyph[0]), "N") for glyph in glyphs)
    spans = [run.span() for run in _RIGHT_TO_LEFT_RUN.finditer(classes)]
    for start, end in [(0, len(glyphs))] if is_right_to_left(text) else spans:
        for run in _LEFT_TO_RIGHT_RUN.finditer(classes, start, end):
            glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
        glyphs[start:end] = glyphs[start:end][::-1]
    text = "".join(glyphs)
    # Writers differ on whether a bracket is stored as it looks or as it was typed.
    return text.translate(_MIRRORED) if re.match(r"[^()]*\)[^()]*\(", text) else text


def joined(line: Line) -> Text:
    """Return a line's phrases as one."""
    if len(line) == 1:
        return line[0]
    texts = [phrase.text for phrase in line]
    main = max(line, key=lambda phrase: len(phrase.text))
    return Text(
        " ".join(texts[::-1] if is_right_to_left("".join(texts)) else texts),
        line[0].left,
        line[-1].right,
        main.baseline,
        main.size,
        all(phrase.is_bold for phrase in line),
        min(phrase.order for phrase in line),
        line[-1].has_space_after,
    )


def space_at_wrap(line: Text, following: Text) -> str:
    """Thai and Chinese wrap between any two words, with no space there."""
    is_unspaced = _UNSPACED.match(line.text[-1]) and _UNSPACED.match(following.text)
    return "" if is_unspaced and not line.has_space_after else " "


def cell_text(phrases: list[Text]) -> str:
    lines = [joined(line) for line in lines_of(phrases)]
    rest = (
        (break_between(line.text, following.text) or space_at_wrap(line, following))
        + following.text
        for line, following in pairwise(lines)
    )
    return lines[0].text + "".join(rest) if lines else ""


def is_value(text: str) -> bool:
    """Return whether a text is a price, a time or the like."""
    return len(text) < 25 and 0 < sum(map(str.isdigit, text)) >= sum(map(str.isalpha, text)) / 3
