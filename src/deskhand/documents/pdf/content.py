"""Finds what a page shows: its words, its rules, its form's values, and what is not text."""

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import playa
import pypdfium2  # type: ignore[import-untyped]
from playa.content import ImageObject, PathObject, TextObject
from playa.utils import transform_bbox

from deskhand.documents.notation import counted
from deskhand.documents.pdf.forms import shown_values
from deskhand.documents.pdf.glyphs import UNKNOWN, Glyphs, strike, words_of
from deskhand.documents.pdf.hidden import Box, Paint
from deskhand.documents.pdf.lines import phrases_of
from deskhand.documents.pdf.model import Rule, Text

_INVISIBLE = 3
_THICKEST_RULE = 3.5
_THINNEST_BAND = 8
_LARGEST_BULLET = 7
_SMALLEST_PICTURE = 24
# So many small curved shapes are letters that were turned into outlines.
_OUTLINED_LETTERS = 40


@dataclass
class Content:
    height: float
    length: int = 0
    words: list[Text] = field(default_factory=list)
    turned: list[Text] = field(default_factory=list)
    """These phrases run at an angle to the rest. Each is placed at its middle."""
    horizontal: list[Rule] = field(default_factory=list)
    vertical: list[Rule] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def read_content(page: playa.Page, pdf: pypdfium2.PdfDocument, deadline: float) -> Content:
    """Raise TimeoutError at the deadline, since one page with a map may take minutes."""
    box = transform_bbox(page.ctm, page.cropbox)
    seen, unseen, paths, images = Glyphs(box), Glyphs(box), [], []
    paint = Paint(pdf, page.page_idx, box)
    for layer, item in enumerate(page.flatten()):
        if time.monotonic() > deadline:
            raise TimeoutError
        if isinstance(item, TextObject):
            (unseen if item.gstate.render_mode == _INVISIBLE else seen).add(item, layer)
        elif isinstance(item, PathObject):
            paths.append(item)
            paint.add(item, layer)
        elif isinstance(item, ImageObject) and item.bbox:
            images.append(item.bbox)
    drawn = sum(map(len, seen.by_angle.values()))
    for angle, glyphs in seen.by_angle.items():
        seen.by_angle[angle] = paint.shown(glyphs, partial(_turn_box, angle=-angle))
    has_hidden = sum(map(len, seen.by_angle.values())) < drawn
    # A scan's recognised text lies unseen over its picture.
    if is_scan := sum(map(_area, images)) > _area(box) / 2:
        for angle, glyphs in unseen.by_angle.items():
            seen.by_angle.setdefault(angle, []).extend(glyphs)
    angle = max(seen.by_angle, key=lambda each: len(seen.by_angle[each]), default=0)
    _, top, _, bottom = _turn_box(box, angle)
    content = Content(bottom - top)
    values = [(text, _turn_box(place, angle)) for text, place in shown_values(page)]
    curved, filled = _read_paths(paths, angle, content)
    upright = seen.by_angle.pop(angle, [])
    strike(upright, content.horizontal)
    content.words = words_of(upright, is_form=bool(values))
    content.words += [word for value in values for word in _value_words(*value, content.words)]
    for other, glyphs in seen.by_angle.items():
        for phrase in phrases_of(words_of(glyphs)):
            x, y = _turn(phrase.middle, phrase.baseline - phrase.size / 3, angle - other)
            phrase.order = len(content.words)
            content.turned.append(
                replace(phrase, left=x, right=x, baseline=y, glyphs=[phrase.text])
            )
    has_drawing = _has_drawing(curved, filled, content)
    _move_down(content, -top)
    _note_unread(content, images, is_scan=is_scan, has_drawing=has_drawing)
    content.unread += ["text that the page hides"] * has_hidden
    return content


def _note_unread(content: Content, images: list[Box], *, is_scan: bool, has_drawing: bool) -> None:
    text = "".join(word.text for word in content.words + content.turned)
    content.length = len(text) - text.count(UNKNOWN)
    if is_scan and not content.length:
        content.unread.append("a scanned page or a picture")
    else:
        pictures = ("image" for box in images if _shorter_side(box) >= _SMALLEST_PICTURE)
        content.unread += counted(pictures) or ["image"] * is_scan
    if has_drawing:
        content.unread.append("a chart or drawing")
    if UNKNOWN in text:
        content.unread.append(f"text whose font does not name its letters, shown as {UNKNOWN}")


def _move_down(content: Content, by: float) -> None:
    for word in content.words + content.turned:
        word.baseline += by
    content.horizontal = [Rule(at + by, start, end) for at, start, end in content.horizontal]
    content.vertical = [Rule(at, start + by, end + by) for at, start, end in content.vertical]


def _value_words(text: str, box: Box, words: list[Text]) -> Iterator[Text]:
    """Set a field's value on the line of its label, and next to the label in the file's order."""
    left, top, right, bottom = box
    size = max(min(bottom - top, 10), 1)
    baseline = min((top + bottom) / 2, top + 2 * size) + size / 3
    label = min(
        words,
        key=lambda word: 20 * abs(word.baseline - baseline) + abs(word.right - left),
        default=None,
    )
    if label and top <= label.baseline - label.size / 3 <= bottom:
        baseline, size = label.baseline, label.size
    text = " ".join(text.split())
    right = min(right, left + len(text) * size / 2)
    order = label.order + 0.5 if label else 0
    yield Text(text, left + size / 4, right, baseline, size, False, order, True, glyphs=[text])


def _read_paths(
    paths: list[PathObject], angle: int, content: Content
) -> tuple[list[Box], list[Box]]:
    """Add the rules to the content, and return the curved shapes and the filled rectangles."""
    curved, filled = [], []
    for path in paths:
        # A very broad line is a band of colour, and does not strike out the text on it.
        if path.stroke and path.gstate.linewidth * math.hypot(*path.ctm[:2]) > _THINNEST_BAND:
            continue
        for points, is_curved in _outlines(path, angle):
            xs, ys = zip(*points, strict=True)
            box = min(xs), min(ys), max(xs), max(ys)
            sides = [(*one, *other) for one, other in pairwise(points)]
            if is_curved and max(box[2] - box[0], box[3] - box[1]) < _LARGEST_BULLET:
                curved.append(box)
            elif _shorter_side(box) <= _THICKEST_RULE:
                _add_rule(box, content)
            elif is_curved or any(_shorter_side(side) > 1 for side in sides):
                curved.append(box)
            elif path.fill:
                filled.append(box)
            if path.stroke and _shorter_side(box) > _THICKEST_RULE:
                for side in sides:
                    if _shorter_side(side) <= 1:
                        _add_rule(side, content)
    return curved, filled


def _has_drawing(curved: list[Box], filled: list[Box], content: Content) -> bool:
    """Shapes around text are only its frames, and those that are bullets join the words."""
    words = sorted(content.words, key=lambda word: word.baseline)
    baselines = [word.baseline for word in words]

    def between(top: float, bottom: float) -> list[Text]:
        return words[bisect_left(baselines, top) : bisect_right(baselines, bottom)]

    def is_empty(box: Box) -> bool:
        return not any(box[0] <= word.middle <= box[2] for word in between(box[1], box[3]))

    dots = {box for box in curved if _add_bullet(box, between(box[3], box[3] + 6), content)}
    curved = [box for box in curved if box not in dots]
    shapes = [box for box in curved if _shorter_side(box) >= _SMALLEST_PICTURE]
    small = [box for box in curved if _shorter_side(box) < _SMALLEST_PICTURE]
    return (
        any(map(is_empty, shapes))
        or sum(map(is_empty, small)) >= _OUTLINED_LETTERS + len(baselines) / 5
        or _has_bars([box for box in filled if is_empty(box)])
    )


def _add_bullet(box: Box, level: list[Text], content: Content) -> bool:
    """A browser draws a list's bullets as shapes."""
    left, top, right, bottom = box
    if right - left > _LARGEST_BULLET or abs(right - left - bottom + top) > 0.5:
        return False
    near = [word for word in level if left - word.size < word.right and word.left < right + 15]
    if not near or (first := min(near, key=lambda word: word.left)).left < right:
        return False
    content.words.append(replace(first, text="•", glyphs=["•"], left=left, right=right))
    return True


def _has_bars(boxes: list[Box]) -> bool:
    """A chart's bars stand on one line, are equally thick and differ in length."""
    ends: dict[tuple[bool, int, int], set[int]] = {}
    for left, top, right, bottom in boxes:
        ends.setdefault((True, round(bottom), round(right - left)), set()).add(round(top))
        ends.setdefault((False, round(left), round(bottom - top)), set()).add(round(right))
    return any(len(found) >= 3 for found in ends.values())


def _outlines(path: PathObject, angle: int) -> list[tuple[list[tuple[float, float]], bool]]:
    """Return the corners of each part of a path, and whether that part has a curve."""
    parts: list[list[tuple[float, float]]] = []
    curved = set()
    for operator, points in path.segments:
        if operator == "m" or not parts:
            parts.append([])
        if operator in "cvy":
            curved.add(len(parts) - 1)
        parts[-1] += [_turn(*points[-1], angle)] if points else parts[-1][:1]
    return [(part, index in curved) for index, part in enumerate(parts) if len(part) > 1]


def _add_rule(box: Box, content: Content) -> None:
    (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
    if right - left > max(bottom - top, _THICKEST_RULE):
        content.horizontal.append(Rule((top + bottom) / 2, left, right))
    elif bottom - top > _THICKEST_RULE:
        content.vertical.append(Rule((left + right) / 2, top, bottom))


def _turn(x: float, y: float, angle: int) -> tuple[float, float]:
    if not angle:
        return x, y
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, y * cos - x * sin


def _turn_box(box: Box, angle: int) -> Box:
    (x0, y0), (x1, y1) = _turn(*box[:2], angle), _turn(*box[2:], angle)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _shorter_side(box: Box) -> float:
    return min(abs(box[2] - box[0]), abs(box[3] - box[1]))
