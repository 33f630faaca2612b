"""A file of any format, as rows of named cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Row(NamedTuple):
    place: str
    """Such as "Row 7"."""
    cells: dict[str, Any]


@dataclass
class Source:
    key: str | None = None
    """The column that was asked for, which helps to find the header."""
    known_fields: Sequence[str] = ()
    """As the collection spells them."""
    format: str = ""
    columns: list[str] = field(default_factory=list)
    """Empty for JSON, where each row has its own."""
    rows: Iterator[Row] = field(default_factory=lambda: iter(()))
    notes: list[str] = field(default_factory=list)
    """Complete once the rows have been read."""


def loosely(name: str) -> str:
    """The form in which two spellings of a column's name are equal."""
    return " ".join(name.replace("_", " ").split()).casefold()


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if loosely(name) == loosely(wanted)), None)


def as_text(cell: Any) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
