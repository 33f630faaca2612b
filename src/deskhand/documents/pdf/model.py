"""The parts of a page. Places are in points from the top left, with the main text upright."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(slots=True, eq=False)
class Text:
    """A word, or words that belong together on one line."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    order: float
    """This is its place in the file, which draws a cell or a column whole before the next."""
    has_space_after: bool = False
    is_struck: bool = False
    glyphs: list[str] = field(default_factory=list)
    """A word's letters with their marks, from left to right."""

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


Line = list[Text]


class Rule(NamedTuple):
    """A horizontal or vertical line."""

    at: float
    start: float
    end: float


class Cell(NamedTuple):
    text: str
    left: float
    right: float


@dataclass(slots=True, eq=False)
class Table:
    rows: list[list[Cell]]
    top: float
    bottom: float
    has_bold_head: bool
    order: float = 0


@dataclass(slots=True, eq=False)
class Prose:
    """Lines of one column that follow each other."""

    lines: list[Text]


Block = Table | Prose


@dataclass
class Page:
    length: int
    """So many characters could be read."""
    height: float = 0
    phrases: list[Text] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    """This text has no place among the lines, as a watermark has none."""
    unread: list[str] = field(default_factory=list)
