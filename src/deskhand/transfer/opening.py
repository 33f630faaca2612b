"""Tells a file's format by its content, and hands it to that format's reader."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand import limits
from deskhand.documents.kinds import binary_kind, text_kind
from deskhand.errors import ContentTooLarge, InvalidFile
from deskhand.records import Records
from deskhand.records.names import collection_name
from deskhand.transfer import delimited, json_rows, spool, table, text, workbook
from deskhand.transfer.formats import format_of
from deskhand.transfer.options import Choices
from deskhand.transfer.source import ImportSource, Target


async def new_source(
    choices: Choices, records: Records | None = None, collection: str | None = None
) -> ImportSource:
    """Return a source that knows what the collection expects of a file."""
    if records is None:
        return ImportSource(choices, Target())
    settings = await records.settings()
    if not collection:
        return ImportSource(choices, Target(locale=settings.locale))
    rules = settings.rules(collection_name(collection))
    schema = rules.value_schema or {}
    values = [record.value for record in (await records.query(collection, limit=20)).records]
    in_use = [field for value in values if isinstance(value, dict) for field in value.items()]
    named = [*schema.get("properties", ()), *schema.get("required", ()), *rules.fields]
    target = Target(
        rules,
        settings.locale,
        await records.key_column(collection),
        known_fields=list(dict.fromkeys([*named, *(name for name, _ in in_use)])),
        text_fields=[name for name, value in in_use if isinstance(value, str)],
        number_fields=[name for name, value in in_use if type(value) in (int, float)],
        get_record=partial(records.get, collection),
    )
    return ImportSource(choices, target)


@asynccontextmanager
async def open_source(path: Path, name: str | None, source: ImportSource) -> AsyncIterator[None]:
    """Fill in the source. Reading its rows is slow, so do that in a thread."""
    name = name or path.name
    body = await asyncio.to_thread(_content, path, name)
    kind = binary_kind(body)
    if kind in ("pdf", "unreadable"):
        raise _not_a_table(name)
    if kind is None:
        await asyncio.to_thread(_open_text, body, name, source)
        yield
        return
    with TemporaryDirectory(prefix="deskhand-") as folder:
        rows_path = Path(folder, "rows")
        await workbook.unpack(body, source, rows_path)
        with rows_path.open("rb") as rows:
            table.read(spool.rows(rows), source)
            yield


def _content(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size.
            too_large = path.stat().st_size > limits.IMPORT_BYTES
            body = b"" if too_large else file.read(limits.IMPORT_BYTES + 1)
    except OSError as error:
        raise InvalidFile(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if too_large or len(body) > limits.IMPORT_BYTES:
        raise ContentTooLarge(f"{name} is over {limits.IMPORT_BYTES // 2**20} MB. Split it up.")
    return body


def _open_text(body: bytes, name: str, source: ImportSource) -> None:
    content = text.TextFile(body, source)
    start, named = content.start(), format_of(name)
    if (kind := text_kind(start)) in ("html", "other_markup"):
        raise _not_a_table(name)
    # JSON Lines alone has no other way to hold no rows.
    if not start.strip() and named != "jsonl":
        source.reading.encoding = None
        raise InvalidFile(f"{name} is empty. Check that it was saved in full.")
    if named in ("json", "jsonl") or kind == "json":
        json_rows.read(content.whole(), source)
    else:
        delimited.read(content, source)


def _not_a_table(name: str) -> InvalidFile:
    return InvalidFile(f"{name} is not a table. Save it as CSV, TSV, XLSX, JSON or JSON Lines.")
