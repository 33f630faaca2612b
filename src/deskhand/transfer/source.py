"""Presents a file of any format as rows of named cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class SourceRow(NamedTuple):
    place: str
    """The place reads like "Row 7"."""
    cells: dict[str, Any]


@dataclass
class ImportSource:
    key: str | None = None
    """The caller asked for this column, which helps to find the header."""
    known_fields: Sequence[str] = ()
    """These are spelled as in the collection."""
    format: str = ""
    columns: list[str] = field(default_factory=list)
    """This is empty for JSON, where each row has its own."""
    rows: Iterator[SourceRow] = field(default_factory=lambda: iter(()))
    notes: list[str] = field(default_factory=list)
    """The notes are complete once the rows have been read."""


def normalize_name(name: str) -> str:
    """Return the form in which two spellings of a column's name are equal."""
    return " ".join(name.replace("_", " ").split()).casefold()


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if normalize_name(name) == normalize_name(wanted)), None)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
