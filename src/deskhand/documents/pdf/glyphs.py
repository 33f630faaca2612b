"""Turns the glyphs that a page draws into words."""

import math
import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from playa.content import GraphicState, MarkedContent, TextObject
from playa.font import CIDFont, Font
from playa.pdftypes import resolve1
from playa.utils import decode_text

from deskhand.documents.notation import SYMBOL_FONT_SIGNS
from deskhand.documents.pdf.model import Rule, Text

UNKNOWN = "\ufffd"
WORD_GAP = 0.15
"""A wider gap than this share of the font's size parts two words."""
_BOLD_NAME = re.compile(r"bold|black|heavy|demi|cmbx", re.IGNORECASE)
_FILLED_AND_OUTLINED = 2
# A point that stands apart from the leader belongs to the price, as in `.... .75`.
_LEADER = re.compile(r"(?:\.{4,} |[·…]{4,} ?)(?=\.\d)|(?:[.·…] ?){4,}|(?:… ?){2,}")
# These are also blanks to fill in, so they lead only to a price. A year is no price.
_LINE_LEADER = re.compile(
    r"(?<![-_–—])(?<!- )(?:[-_–—]{4,}+|(?:- ){4,}+)(?!\s?20(?:_|\d\d ?г))(?=(?: -| ?[$€£₽฿]? ?)\d)"
)
_LEADER_OR_BLANK = re.compile(_LEADER.pattern + "|_{2,}")
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\uf8ff]")
_PRESENTATION_FORM = re.compile(r"[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")
# Thai fonts keep shifted marks at private code points.
_PRIVATE = {
    **dict(zip(range(0xF700, 0xF71B), "ฐิีึื่้๊๋์่้๊๋์ญัํ็่้๊๋์ฺุู", strict=True)),
    **SYMBOL_FONT_SIGNS,
}
Colour = tuple[float, ...] | None
"""None is no colour at all: the paint is clear."""
WHITE = (1.0, 1.0, 1.0)


def colour_of(state: GraphicState) -> Colour:
    """Return roughly the red, green and blue that shapes and letters are filled with."""
    if not state.nalpha:
        return None
    values = state.ncolor.values
    if len(values) == 4:
        values = tuple((1 - ink) * (1 - values[3]) for ink in values[:3])
    return tuple(round(each, 1) for each in (values * 3)[:3])


@dataclass(slots=True)
class Glyph:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    colour: Colour
    layer: int
    """What is drawn later has a higher layer."""
    is_struck: bool = False


class Glyphs:
    """Gathers a page's glyphs by the angle of their lines, each turned upright."""

    def __init__(self, box: tuple[float, float, float, float]) -> None:
        self.by_angle: dict[int, list[Glyph]] = {}
        self._box = box
        self._span: MarkedContent | None = None
        self._span_glyph: Glyph | None = None

    def add(self, shown: TextObject, layer: int) -> None:
        font = shown.gstate.font
        if font is None:
            return
        span = next((mark for mark in shown.mcstack if "ActualText" in mark.props), None)
        is_bold = _is_bold(font) or shown.gstate.render_mode == _FILLED_AND_OUTLINED
        left, top, right, bottom = self._box
        glyphs, colour = None, colour_of(shown.gstate)
        for glyph in shown:
            a, b, c, d, x, y = glyph.matrix
            if glyphs is None:
                angle, cos, sin = _direction(*((-c, -d) if font.vertical else (a, b)))
                size = math.hypot(a, b) if font.vertical else abs(d * cos - c * sin)
                glyphs = self.by_angle.setdefault(angle, [])
            if not (size and left - size <= x <= right and top <= y <= bottom + size):
                continue
            start, (dx, dy) = x * cos + y * sin, glyph.displacement
            end = start + dx * cos + dy * sin
            if not font.vertical:
                # Some writers make a whole gap between cells from the spacing of characters.
                end = min(end, start + font.hdisp(glyph.cid) * math.hypot(a, b) + size / 3)
            # Such a span says what its glyphs spell together, so it counts as one glyph.
            if span is not None and span is self._span and (whole := self._span_glyph):
                whole.right = max(whole.right, end)
                continue
            if span is None:
                text = _character(font, glyph.cid, glyph.text or "")
            else:
                actual = resolve1(span.props["ActualText"])
                text = _normal(decode_text(actual)) if isinstance(actual, bytes) else UNKNOWN
            glyphs.append(Glyph(text, start, end, y * cos - x * sin, size, is_bold, colour, layer))
            self._span, self._span_glyph = span, glyphs[-1]


@lru_cache(maxsize=64)
def _direction(x: float, y: float) -> tuple[int, float, float]:
    """Return the angle in degrees with its cosine and sine. A scan's slight tilt is ignored."""
    angle = round(math.degrees(math.atan2(y, x)))
    square = round(angle / 90) * 90
    angle = (square if abs(angle - square) <= 5 else angle) % 360
    return angle, math.cos(math.radians(angle)), math.sin(math.radians(angle))


@lru_cache(maxsize=64)
def _is_bold(font: Font) -> bool:
    return bool(_BOLD_NAME.search(f"{font.fontname} {font.basefont}"))


@lru_cache(maxsize=4096)
def _character(font: Font, code: int, text: str) -> str:
    """Where a font has no character for a glyph, playa gives the one with the glyph's number."""
    if unicode_map := getattr(font, "tounicode", None):
        is_known = text != chr(code) or text in unicode_map.bytes2unicode.values()
        if not is_known and not isinstance(font, CIDFont):
            is_known = code in font.encoding and not font.flags & 4  # It is no symbolic font.
    elif isinstance(font, CIDFont) and font.unicode_map is None:
        is_known = "ToUnicode" in font.spec or text != chr(code)
    else:
        is_known = True
    return _normal(text) if text and is_known else UNKNOWN


def _normal(text: str) -> str:
    text = _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    return _NO_CHARACTER.sub(UNKNOWN, text.translate(_PRIVATE))


def strike(glyphs: list[Glyph], horizontal: list[Rule]) -> None:
    """Find the glyphs with a line through them, such as an old price's."""
    rules = sorted(horizontal)
    levels = [rule.at for rule in rules]
    for glyph in glyphs if rules else ():
        first = bisect_left(levels, glyph.baseline - 0.45 * glyph.size)
        middle = (glyph.left + glyph.right) / 2
        for rule in rules[first : bisect_left(levels, glyph.baseline - 0.15 * glyph.size)]:
            glyph.is_struck |= rule.start <= middle <= rule.end


def words_of(glyphs: list[Glyph], *, is_form: bool = False) -> list[Text]:
    """Marks that lead to a price count as a gap, and so do the blanks under a form's values."""
    words: list[Text] = []
    word = last = None
    glyphs = _without(_LEADER_OR_BLANK if is_form else _LEADER, glyphs)
    for glyph in _without(_LINE_LEADER, glyphs, only_within_a_line=True):
        text, size = glyph.text, glyph.size
        if text.isspace():
            # Some fonts draw a space of no width inside a word.
            if (
                word
                and glyph.right - glyph.left > size / 20
                and abs(glyph.left - word.right) < size
            ):
                word.has_space_after = True
            continue
        if word and last:
            rise, gap = abs(glyph.baseline - word.baseline), glyph.left - word.right
            if _is_mark(text[0]) and rise < size and -2 * size < gap < size:
                word.glyphs[-1] += text
                word.right = max(word.right, glyph.right)
                continue
            if rise < size / 8 and text == last.text and abs(glyph.left - last.left) < size / 12:
                continue  # It is drawn twice, to look bold.
            is_level = rise < size / (8 if abs(size - word.size) < size / 10 else 25)
            touches = -size / 2 < gap < WORD_GAP * size and not word.has_space_after
            if is_level and touches and glyph.is_struck == word.is_struck:
                word.glyphs.append(text)
                word.right, last = max(word.right, glyph.right), glyph
                continue
        word = Text("", glyph.left, glyph.right, glyph.baseline, size, glyph.is_bold, len(words))
        word.glyphs, word.is_struck, last = [text], glyph.is_struck, glyph
        words.append(word)
    return _drawn_once(words)


@lru_cache(maxsize=4096)
def _is_mark(character: str) -> bool:
    return unicodedata.category(character) == "Mn"


def _without(
    pattern: re.Pattern[str], glyphs: list[Glyph], *, only_within_a_line: bool = False
) -> list[Glyph]:
    glyphs = [glyph for glyph in glyphs if glyph.text]
    kept, at = [], 0
    for run in pattern.finditer("".join(glyph.text[0] for glyph in glyphs)):
        if only_within_a_line and not _is_one_line(glyphs[max(run.start() - 1, 0) : run.end() + 3]):
            continue
        kept += glyphs[at : run.start()]
        at = run.end()
    return kept + glyphs[at:]


def _is_one_line(glyphs: list[Glyph]) -> bool:
    figure = next((glyph for glyph in glyphs[1:] if glyph.text.isdigit()), glyphs[-1])
    return abs(glyphs[0].baseline - figure.baseline) < figure.size / 2


def _drawn_once(words: list[Text]) -> list[Text]:
    """Leave out the copies that make a shadow or an outline."""
    kept, seen = [], dict[tuple[str, int, int], Text]()
    for word in words:
        word.text = "".join(word.glyphs)
        column, row = int(word.left // 16), int(word.baseline // 16)
        near = (seen.get((word.text, column - x, row - y)) for x, y in _NEIGHBOURS)
        reach = min(word.size / 7, (word.right - word.left) / 2)
        if not any(
            twin and max(abs(twin.left - word.left), abs(twin.baseline - word.baseline)) < reach
            for twin in near
        ):
            kept.append(word)
            seen[word.text, column, row] = word
    return kept


_NEIGHBOURS = [(x, y) for x in (0, 1, -1) for y in (0, 1, -1)]
