"""What a person may choose about the reading of a file, and how it was read in the end."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from deskhand.config.locales import parse_locale
from deskhand.errors import InvalidArguments, suggestion

COLUMN_TYPES = ("text", "number", "date", "boolean")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_MOST_ROWS = 10**9


@dataclass
class Choices:
    """What is None is found from the file."""

    key: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    """This is a sheet's name, or else its number."""
    header_row: int | None = None
    """It counts from 1, as in a spreadsheet. 0 means that there is no header."""
    types: Mapping[str, str] = field(default_factory=dict)
    """These go before the collection's `fields` and `schema`."""
    guess_types: bool = False
    """Other columns get the types that their cells suggest."""
    locale: str | None = None
    """The file's numbers and dates are written in this one."""
    skip_hidden: bool = False
    keep_totals: bool = False

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            self.delimiter = sign = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(sign) != 1 or sign in '"\r\n\0':
                raise InvalidArguments(f"{sign!r:.80} is no delimiter. Give one sign, or tab.")
        if not 0 <= (self.header_row or 0) < _MOST_ROWS:
            raise InvalidArguments("The header row counts from 1. Give 0 if there is none.")
        for kind in self.types.values():
            if kind not in COLUMN_TYPES:
                raise InvalidArguments(f"{kind!r:.80} is no type. {suggestion(kind, COLUMN_TYPES)}")
        try:
            self.locale = self.locale and parse_locale(self.locale)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None


def parse_types(pairs: Iterable[str]) -> dict[str, str]:
    """Read pairs such as `price=number`."""
    types = {}
    for pair in pairs:
        column, _, kind = pair.rpartition("=")
        if not column:
            raise InvalidArguments(f"{pair!r:.80} names no column. Write it like price=number.")
        types[column] = kind.strip().lower()
    return types


@dataclass
class Reading:
    """What does not apply to the file's format is None."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    header_row: int | None = None
    has_hidden: bool = False
    has_totals: bool = False
    left_out: int = 0
    """So many rows below the header, which are not empty, become no record. The notes say why."""
    types: dict[str, str] = field(default_factory=dict)
    """These columns are converted. Any other is saved as the file has it."""
    suggested_fields: dict[str, str] = field(default_factory=dict)
    """These are not among the collection's `fields`, and could be."""

    @property
    def fields_to_declare(self) -> dict[str, str]:
        return {name: kind for name, kind in self.suggested_fields.items() if name in self.types}
