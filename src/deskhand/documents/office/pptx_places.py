"""Tells what the places of a slide's shapes mean."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

# This is 8 points, in the units of a slide.
_LEVEL = 101_600


class _Box(NamedTuple):
    top: float
    left: float
    bottom: float
    right: float


def _box(shape: Element) -> _Box | None:
    """A placeholder may have no place of its own."""
    for frame in (*shape.iterfind("xfrm"), *shape.iterfind("*/xfrm")):
        corner, size = frame.find("off"), frame.find("ext")
        if corner is not None and size is not None:
            x, y = float(corner.get("x", 0)), float(corner.get("y", 0))
            return _Box(y, x, y + float(size.get("cy", 0)), x + float(size.get("cx", 0)))
    return None


def is_off_slide(shape: Element, presentation: Element) -> bool:
    """Authors park notes and old prices beside the slide, where no audience sees them."""
    box, size = _box(shape), presentation.find("sldSz")
    if box is None or size is None:
        return False
    width, height = float(size.get("cx", "inf")), float(size.get("cy", "inf"))
    return min(box.right, box.bottom) < 0 or box.left > width or box.top > height


def grids_of(shapes: list[Element]) -> dict[Element, list[list[Element]]]:
    """Map each text box that stands in rows and columns with others to those rows.

    The file has them in the order in which they were made, which may part a price from its name.
    """
    boxes = {
        shape: box
        for shape in shapes
        if any(text.text for text in shape.iter("t")) and (box := _box(shape))
    }
    rows: list[list[Element]] = []
    for shape in sorted(boxes, key=boxes.__getitem__):
        if not rows or boxes[shape].top - boxes[rows[-1][0]].top > _LEVEL:
            rows.append([])
        rows[-1].append(shape)
    grids: list[list[list[Element]]] = []
    above: list[_Box] = []
    for row in rows:
        row.sort(key=lambda shape: boxes[shape].left)
        places = [boxes[shape] for shape in row]
        if len(above) != len(places) or not all(map(_is_under, places, above)):
            grids.append([])
        grids[-1].append(row)
        above = places
    tables = (grid for grid in grids if len(grid) > 1 and len(grid[0]) > 1)
    return {shape: grid for grid in tables for row in grid for shape in row}


def _is_under(box: _Box, above: _Box) -> bool:
    return above.left < (box.left + box.right) / 2 < above.right
