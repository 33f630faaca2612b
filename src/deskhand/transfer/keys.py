"""Finds the column that holds a table's keys."""

import re
from itertools import pairwise
from typing import Any

from deskhand import limits
from deskhand.documents.cells import Formatted, cell_text
from deskhand.transfer import layout
from deskhand.transfer.source import ImportSource, find_column, normalize_name

Sample = list[dict[str, Any]]

KEY_NAMES = ("key", "id", "sku", "code", "артикул", "код", "номер", "รหัส")
_IDENTIFIER = re.compile(
    r"\b(key|id|sku|code|barcode|order|invoice|ref|артикул|код|штрихкод|заказ)\b"
    r"|(номер|№|#) ?\w\w|\w (no\.?|number|#|№)$|[a-z]id$|รหัส|เลขที่|หมายเลข"
)
_COUNTER = re.compile(
    r"[#№n]?\.? ?(п/?п|п\.п\.?|строки)?|(no|nr|num|number|номер|s/n|sl)\.?( п/п| строки)?"
    r"|(row|line|item)( ?(no\.?|number|#))?|index|ลำดับ(ที่)?|ที่|column \d+|unnamed: \d+"
)
# These head a count of the rows as often as the numbers of orders.
_BARE_NUMBER = re.compile(r"([#№n]|no|nr|num|number|номер)\.?")
_AMOUNT_OR_DATE = re.compile(
    r"-?[\d\s]+(?:,\d{3})*[.,]\d\d?|\d{1,4}([./-])\d\d?\1\d{2,4}( [\d:]+)?"
    r"|-?[$€£₽฿]\s?[\d\s.,]+|-?\d[\d\s.,]*([$€£₽฿%]|р\.|руб\.?|บาท)"
)
_AMOUNT_NAME = re.compile(
    r"\b(price|cost|sum|total|amount|qty|quantity|цена|стоимость|сумма|количество|кол-во)\b"
    r"|ราคา|จำนวน|ยอด"
)


def names_an_identifier(column: str) -> bool:
    name = normalize_name(column)
    return name in KEY_NAMES or bool(_IDENTIFIER.search(name) and not _COUNTER.fullmatch(name))


def counts_rows(column: str, sample: Sample) -> bool:
    """Say whether a column only numbers the rows, so that the next file would use it anew."""
    cells = [cell_text(row.get(column, "")).strip(" .)") for row in sample]
    if not cells or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    is_padded = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    if _BARE_NUMBER.fullmatch(normalize_name(column)):
        # A list's later page goes on from 51 or so. Orders are numbered like 0042 or 1001.
        return len(cells[0]) < 4 and (min(numbers) <= 1 or (steps == {1} and not is_padded))
    if _COUNTER.fullmatch(normalize_name(column)):
        return steps <= {1} or min(numbers) <= 1
    return steps == {1} and numbers[0] <= 1 and not is_padded and not names_an_identifier(column)


def likely_key(columns: list[str], sample: Sample, source: ImportSource) -> str | None:
    """Return the column that was asked for, the one of the last import, or the best guess."""
    if asked := source.choices.key and find_column(source.choices.key, columns):
        return asked
    if layout.is_export(columns) and layout.KEY in columns:
        return layout.KEY
    known = source.target.key_column and find_column(source.target.key_column, columns)
    if known and not _is_named_counter(known, sample):
        return known
    # An import leaves out a row that only repeats another.
    rows = list({repr(row): row for row in sample}.values())
    fitting = (name for name in sorted(columns, key=_rank) if _can_be_key(name, rows))
    return next(fitting, None)


def notes(key: str, sample: Sample, source: ImportSource) -> list[str]:
    """Warn of a key that would replace the wrong records, or none."""
    known, found = source.target.key_column, []
    if known and key != layout.KEY and find_column(known, [key]) is None:
        found.append(
            f"The last import took its keys from {known!r:.80}, and this one from {key!r:.80}."
        )
    if _is_named_counter(key, sample):
        found.append(
            f"{key!r:.80} seems to only number the rows. If the next file is numbered anew, "
            "it will replace these records."
        )
    return found


def reformatted(key: str, sample: Sample) -> dict[str, str]:
    """Map each stored value to its key, where a display format makes the two differ."""
    cells = (cell for row in sample if isinstance(cell := row.get(key), Formatted))
    pairs = ((str(cell.value), cell_text(cell)) for cell in cells)
    return {stored: shown for stored, shown in pairs if stored != shown}


async def warn_of_duplicates(source: ImportSource) -> None:
    """A CSV file or an earlier release may have saved the key `00042` as `42`."""
    for stored, shown in source.reformatted_keys.items():
        if source.target.get_record and await source.target.get_record(stored):
            source.notes.append(
                f"Keys are saved as the sheet shows them, so {shown!r} is added beside the record "
                f"{stored!r}, and others may be doubled too. Delete the old records, or "
                "clear the key column's format and import again."
            )
            return


def _is_named_counter(column: str, sample: Sample) -> bool:
    """Order numbers may stand under "№" too, but they do not start from 1."""
    starts_anew = any(cell_text(row.get(column, "")).strip(" .)") == "1" for row in sample[:2])
    is_named = _COUNTER.fullmatch(normalize_name(column))
    return bool(is_named) and starts_anew and counts_rows(column, sample)


def _rank(column: str) -> int:
    if normalize_name(column) in KEY_NAMES:
        return 0
    if names_an_identifier(column):
        return 1
    if _BARE_NUMBER.fullmatch(normalize_name(column)):
        return 2
    return 4 if column.startswith("column ") else 3


def _can_be_key(column: str, rows: Sample) -> bool:
    cells = (row.get(column) for row in rows)
    plain = (cell.as_json if isinstance(cell, Formatted) else cell for cell in cells)
    keys = {str(cell).strip() for cell in plain if type(cell) in (str, int)}
    if len(keys) < len(rows) or not all(0 < len(key) <= limits.KEY_BYTES for key in keys):
        return False
    # Amounts and dates differ from row to row only by chance.
    by_chance = not names_an_identifier(column) and (
        _AMOUNT_NAME.search(normalize_name(column)) or any(map(_AMOUNT_OR_DATE.fullmatch, keys))
    )
    return not by_chance and not counts_rows(column, rows)
