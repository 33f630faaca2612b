"""Presents a file of any format as rows of named cells."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deskhand.config.data import CollectionRules
from deskhand.errors import InvalidFile, suggestion
from deskhand.records import Record
from deskhand.transfer.options import Choices, Reading


class SourceRow(NamedTuple):
    place: str
    """The place reads like "Row 7"."""
    cells: dict[str, Any]


@dataclass
class Target:
    """What is known of the collection that the rows go into."""

    rules: CollectionRules = field(default_factory=CollectionRules)
    locale: str = "en"
    key_column: str | None = None
    """The last import took its keys from this column."""
    known_fields: Sequence[str] = ()
    """These are spelled as in the collection."""
    text_fields: Sequence[str] = ()
    """Records hold text in these."""
    number_fields: Sequence[str] = ()
    """Records hold numbers in these."""
    get_record: Callable[[str], Awaitable[Record | None]] | None = None


@dataclass
class ImportSource:
    choices: Choices
    target: Target
    reading: Reading = field(default_factory=Reading)
    format: str = ""
    columns: list[str] = field(default_factory=list)
    """This is empty for JSON, where each row has its own."""
    rows: Iterator[SourceRow] = field(default_factory=lambda: iter(()))
    notes: list[str] = field(default_factory=list)
    """The notes, and the count of rows left out, are complete once the rows have been read."""
    reformatted_keys: dict[str, str] = field(default_factory=dict)
    """It maps a key cell's stored value to the other key that its display format makes."""

    @property
    def key(self) -> str | None:
        """The keys are expected in this column, which helps to find the header."""
        return self.choices.key or self.target.key_column

    @property
    def locale(self) -> str:
        return self.choices.locale or self.target.locale

    def leave_out(self, rows: int, note: str) -> None:
        """Account for rows that become no record, if there are any."""
        if rows:
            self.reading.left_out += rows
            self.notes.append(note)


def normalize_name(name: str) -> str:
    """Return the form in which two spellings of a column's name are equal."""
    return " ".join(name.replace("_", " ").split()).casefold()


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if normalize_name(name) == normalize_name(wanted)), None)


def check_column(name: str, columns: list[str]) -> str:
    """Return the column's name as the file spells it."""
    if (found := find_column(name, columns)) is None:
        raise InvalidFile(f"There is no column {name!r}. {suggestion(name, columns[:50]):.1000}")
    return found


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_list(items: Sequence[object]) -> str:
    return ", ".join(f"{item!r:.80}" for item in items[:10]) + ", …" * (len(items) > 10)
