"""Gives each column its type, and turns its cells into JSON values of that type."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from deskhand.documents.cells import Formatted, shown_text
from deskhand.transfer import keys, layout
from deskhand.transfer.keys import Sample
from deskhand.transfer.notation import Notation, is_code, is_day_number, notation_of
from deskhand.transfer.source import (
    ImportSource,
    check_column,
    find_column,
    format_count,
    normalize_name,
)

MOST_COLUMNS = 1000
_SAMPLE_ROWS = 1000
_SAMPLE_CHARS = 4 * 1024 * 1024
# A few cells such as "on request" do not keep a column from being one of prices.
_READABLE_SHARE = 0.9
_NOT_AMOUNTS = re.compile(
    r"phone|\b(tel|mobile|zip|postal|postcode|account|card)\b"
    r"|телефон|\b(тел|индекс|инн|кпп|сч[её]т)\b|โทร|เบอร์"
)
_DATES = re.compile(r"\b(date|дата)\b|วันที่")
_DATE_ALONE = re.compile(r"\s*\d{4}-\d\d-\d\d\s*")
_JSON_TYPES: dict[str, tuple[type, ...]] = {"number": (int, float), "boolean": (bool,), "date": ()}
_LONG_NUMBER = re.compile(r"\d{10}")


def peek(source: ImportSource) -> tuple[list[str], Sample]:
    """Return the columns and the first rows' cells. The source still yields those rows."""
    first, size = [], 0
    for row in islice(source.rows, _SAMPLE_ROWS):
        first.append(row)
        if (size := size + len(str(row.cells))) > _SAMPLE_CHARS:
            break
    source.rows = chain(first, source.rows)
    columns = dict.fromkeys(chain(source.columns, *(row.cells for row in first)))
    return list(columns)[: max(MOST_COLUMNS, len(source.columns))], [row.cells for row in first]


@dataclass
class _Cases:
    """How many cells were alike in some way, and the first of them."""

    count: int = 0
    place: str = ""
    cell: str = ""
    value: object = None

    def add(self, place: str, cell: object, value: object = None) -> None:
        if not self.count:
            self.place, self.cell, self.value = place, str(cell), value
        self.count += 1

    @property
    def cells(self) -> str:
        return format_count(self.count, "cell")


class _Column:
    def __init__(self, name: str, kind: str, notation: Notation | None) -> None:
        self.name, self.kind, self.notation = name, kind, notation
        self.unread, self.guessed, self.day_numbers = _Cases(), _Cases(), _Cases()

    def convert(self, place: str, cell: Any) -> Any:
        if self.notation is None:
            return shown_text(cell)
        text = cell
        if isinstance(cell, Formatted):
            text = cell.as_json
            if self.kind == "number" and isinstance(text, str) and not is_code(text):
                # The format adds a unit or a per cent sign, so the number needs no reading.
                text = text if isinstance(cell.value, str) else cell.value
        if self.kind == "date" and is_day_number(text):
            self.day_numbers.add(place, text, day := self.notation.read(str(text)))
            return day
        if not isinstance(text, str):
            if self.kind == "boolean" and type(text) is int and text in (0, 1):
                return bool(text)
            if text is not None and type(text) not in _JSON_TYPES[self.kind]:
                self.unread.add(place, text)
            return text
        if (value := self.notation.read(text)) is None:
            self.unread.add(place, text)
            return text
        if self.notation.is_guess and self.notation.is_guess(text):
            self.guessed.add(place, text, value)
        return value


class Converter:
    """A person's choice goes first, then the schema, the declared fields and a suggestion."""

    def __init__(
        self, source: ImportSource, columns: list[str], sample: Sample, key: str | None
    ) -> None:
        self._source, self._sample = source, sample
        self._is_table = bool(source.columns)
        self._rounded = _Cases()
        self._as_text: dict[str, _Cases] = defaultdict(_Cases)
        rules = source.target.rules
        properties = (rules.value_schema or {}).get("properties", {})
        self._nullable = {name for name, of in properties.items() if "null" in _json_types(of)}
        types: dict[str, str] = {}
        suggested: dict[str, str] = {}
        # An export says what each of its cells is.
        if not layout.is_export(columns):
            expected = _expected_types(rules.fields, properties)
            types = {found: expected[n] for n in expected if (found := find_column(n, columns))}
            # Beside records that hold 0.15, a cell that shows 15% must not become text.
            types = {n: "number" for n in columns if n != key and self._hides_numbers(n)} | types
            others = (name for name in columns if name not in types and name != key)
            suggested = {name: kind for name in others if (kind := self._suggestion(name))}
        if source.choices.guess_types and self._is_table:
            # Where records hold text, numbers beside them would sort apart from it.
            types |= {
                n: kind for n, kind in suggested.items() if n not in source.target.text_fields
            }
        types |= {check_column(n, columns): kind for n, kind in source.choices.types.items()}
        source.reading.types = types
        source.reading.suggested_fields = {
            name: kind
            for name in columns
            if (kind := types.get(name) or suggested.get(name))
            and kind != "boolean"
            and name not in rules.fields
        }
        self._columns = [
            _Column(name, kind, None if kind == "text" else self._notation(name, kind))
            for name, kind in types.items()
            if self._is_table or kind != "text"
        ]

    def convert(self, place: str, cells: dict[str, Any]) -> dict[str, Any]:
        """Return the record's value. An empty number, date or boolean is not in it."""
        value = dict(cells)
        is_sheet = self._source.reading.sheet is not None
        formatted = [n for n, cell in cells.items() if type(cell) is Formatted] if is_sheet else []
        for name in formatted:
            value[name] = cells[name].as_json
        for column in self._columns:
            if (cell := cells.get(column.name)) is None:
                continue
            if column.kind == "text" or not isinstance(cell, str) or cell.strip():
                value[column.name] = column.convert(place, cell)
            elif column.name in self._nullable:
                value[column.name] = None
            else:
                del value[column.name]
        for name in formatted:
            if (stored := cells[name].value) != value[name]:
                is_rounded = isinstance(stored, str) == isinstance(value[name], str)
                cases = self._rounded if is_rounded else self._as_text[name]
                cases.add(place, stored, value[name])
        return value

    def notes(self) -> Iterator[str]:
        if (rounded := self._rounded).count:
            yield (
                f"Rounded as the sheet shows them: {rounded.cells}. "
                f"{rounded.place} has {rounded.cell}, which is saved as {rounded.value}."
            )
        for name, shown in self._as_text.items():
            yield (
                f"Numbers in the column {name!r:.80} are saved as the text that the sheet shows: "
                f"{shown.cells}. {shown.place} has {shown.cell}, which is saved as {shown.value!r}."
            )
        expiries = (
            str(row.get(layout.EXPIRES_AT)) for row in self._sample if layout.is_export(row)
        )
        if any(map(_DATE_ALONE.fullmatch, expiries)):
            yield (
                f"A date alone in {layout.EXPIRES_AT!r} means the start of that day in UTC. "
                "For another time, write it like 2030-01-31T23:59+03:00."
            )
        for column in self._columns:
            if (days := column.day_numbers).count:
                yield (
                    f"Numbers in the column {column.name!r:.80} are read as a spreadsheet's dates: "
                    f"{days.cells}. {days.place} has {days.cell}, which is saved as {days.value}."
                )
            if (unread := column.unread).count:
                yield (
                    f"Not of the type of the column {column.name!r:.80}, and kept as in the file: "
                    f"{unread.cells}. {unread.place} has {unread.cell!r:.80}."
                )
            if (guessed := column.guessed).count:
                yield (
                    f"The column {column.name!r:.80} can be read in two ways: {guessed.cells}. "
                    f"{guessed.place} has {guessed.cell!r:.80}, which is saved as {guessed.value}. "
                    "If that is wrong, choose the file's locale."
                )

    def _hides_numbers(self, name: str) -> bool:
        """Say whether a display format would make text of a field in which records hold numbers."""
        if name not in self._source.target.number_fields:
            return False
        cells = (row.get(name) for row in self._sample)
        shown = (c.as_json for c in cells if type(c) is Formatted and not isinstance(c.value, str))
        return any(isinstance(text, str) and not is_code(text) for text in shown)

    def _cells(self, name: str) -> list[Any]:
        cells = (row.get(name) for row in self._sample)
        plain = (cell.as_json if isinstance(cell, Formatted) else cell for cell in cells)
        return [cell for cell in plain if cell is not None and str(cell).strip()]

    def _notation(self, name: str, kind: str) -> Notation:
        texts = [cell for row in self._sample if isinstance(cell := row.get(name), str)]
        is_chosen = bool(self._source.choices.locale)
        return notation_of(kind, texts, self._source.locale, is_chosen=is_chosen)

    def _suggestion(self, name: str) -> str | None:
        if not (cells := self._cells(name)):
            return None
        # Only its name tells a column of dates that have lost their format from one of amounts.
        if all(map(is_day_number, cells)) and _DATES.search(normalize_name(name)):
            return "date"
        if self._are_mostly("date", name, ["" if is_day_number(c) else c for c in cells]):
            return "date"
        if keys.names_an_identifier(name) or _NOT_AMOUNTS.search(normalize_name(name)):
            return None
        if not self._are_mostly("number", name, cells) or keys.counts_rows(name, self._sample):
            return None
        has_codes = any(is_code(text) or _LONG_NUMBER.match(text) for text in map(str, cells))
        return None if has_codes else "number"

    def _are_mostly(self, kind: str, name: str, cells: list[Any]) -> bool:
        read, allowed = self._notation(name, kind).read, len(cells) * (1 - _READABLE_SHARE)
        for cell in cells:
            fits = read(cell) is not None if type(cell) is str else type(cell) in _JSON_TYPES[kind]
            if (allowed := allowed - (not fits)) < 0:
                return False
        return True


def _expected_types(fields: Mapping[str, str], properties: dict[str, Any]) -> dict[str, str]:
    """The schema goes first, since it would refuse another type. A date is text to it."""
    expected = dict(fields)
    for name, schema in properties.items():
        if (kind := _kind(schema)) and (kind, fields.get(name)) != ("text", "date"):
            expected[name] = kind
    return expected


def _json_types(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return {*([named] if isinstance(named, str) else named)}.union(*map(_json_types, inner))


def _kind(schema: Any) -> str | None:
    """Return the column type that a property of a JSON Schema asks for."""
    allowed = _json_types(schema) - {"null"}
    if allowed == {"string"}:
        return "date" if schema.get("format") in ("date", "date-time") else "text"
    if allowed and allowed <= {"integer", "number"}:
        return "number"
    return "boolean" if allowed == {"boolean"} else None
