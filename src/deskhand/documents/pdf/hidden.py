"""Finds the text that a page draws and no reader sees: white on white, clear, or painted over.

Colours and places only raise the doubt, since a gradient or a picture may lie under white text.
A picture of the page settles it, and most pages never need one.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import cached_property

import pypdfium2  # type: ignore[import-untyped]
from playa.content import PathObject

from deskhand.documents.pdf.glyphs import WHITE, Colour, Glyph, colour_of

Box = tuple[float, float, float, float]

_THINNEST_FILL = 4
_BAND = 32
_SCALE = 2
_LONGEST_SIDE_PIXELS = 3000
_FAINTEST_SHADE = 4


class Paint:
    """The filled shapes of one page, in the order drawn."""

    def __init__(self, pdf: pypdfium2.PdfDocument, number: int, box: Box) -> None:
        self._pdf, self._number, self._box = pdf, number, box
        self._scale = min(_SCALE, _LONGEST_SIDE_PIXELS / max(box[2] - box[0], box[3] - box[1], 1))
        self._fills: dict[int, list[tuple[Box, int, Colour]]] = defaultdict(list)

    def add(self, path: PathObject, layer: int) -> None:
        if not path.fill or not (box := path.bbox):
            return
        top, bottom = max(box[1], self._box[1]), min(box[3], self._box[3])
        if min(box[2] - box[0], bottom - top) > _THINNEST_FILL:
            for band in range(int(top // _BAND), int(bottom // _BAND) + 1):
                self._fills[band].append((box, layer, colour_of(path.gstate)))

    def shown(self, glyphs: list[Glyph], on_page: Callable[[Box], Box]) -> list[Glyph]:
        """`on_page` turns an upright glyph's box back to where the page has it."""
        kept, is_hidden = [], False
        for glyph in glyphs:
            # A mark of no width goes with its letter.
            if glyph.right > glyph.left and not glyph.text.isspace():
                top, bottom = glyph.baseline - 0.7 * glyph.size, glyph.baseline + 0.1 * glyph.size
                box = on_page((glyph.left, top, glyph.right, bottom))
                is_hidden = self._is_in_doubt(glyph, box) and self._is_blank(box)
            if not is_hidden or glyph.text.isspace():
                kept.append(glyph)
        return kept

    def _is_in_doubt(self, glyph: Glyph, box: Box) -> bool:
        if glyph.colour is None:
            return True
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        for (left, top, right, bottom), layer, colour in reversed(self._fills[int(y // _BAND)]):
            if left <= x <= right and top <= y <= bottom:
                return layer > glyph.layer or colour == glyph.colour
        return glyph.colour == WHITE

    def _is_blank(self, box: Box) -> bool:
        pixels, stride, width = self._picture
        left, top, right, bottom = (
            max((edge - self._box[n % 2]) * self._scale, 0) for n, edge in enumerate(box)
        )
        start, end = math.ceil(left), min(int(right), width)
        shades = b"".join(
            pixels[row * stride + start : row * stride + end]
            for row in range(math.ceil(top), int(bottom))
        )
        return bool(shades) and max(shades) - min(shades) < _FAINTEST_SHADE

    @cached_property
    def _picture(self) -> tuple[bytes, int, int]:
        with (
            closing(self._pdf[self._number]) as page,
            closing(page.render(scale=self._scale, grayscale=True)) as bitmap,
        ):
            return bytes(bitmap.buffer), bitmap.stride, bitmap.width
