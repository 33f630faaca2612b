"""Exports a collection, a page of records at a time."""

import asyncio
import json
from collections.abc import AsyncIterator
from tempfile import TemporaryFile

from deskhand.errors import InvalidArguments, suggestion
from deskhand.records import Record, Records
from deskhand.transfer import layout
from deskhand.transfer.formats import FORMATS
from deskhand.transfer.table_writer import TableWriter

_PAGE_RECORDS = 200
_CHUNK_BYTES = 256 * 1024


async def export(records: Records, collection: str, format: str) -> AsyncIterator[bytes]:
    """Yield the live records in the order of their keys. A refusal comes before the first bytes."""
    if format not in FORMATS:
        raise InvalidArguments(f"{format!r} is not a format. {suggestion(format, FORMATS)}")
    pages = _pages(records, collection)
    if format == "jsonl":
        async for page in pages:
            yield "".join(f"{_object(record)}\n" for record in page).encode()
    elif format == "json":
        opening = "["
        async for page in pages:
            yield (opening + ",".join(f"\n{_object(record)}" for record in page)).encode()
            opening = ","
        yield b"[]\n" if opening == "[" else b"\n]\n"
    else:
        with TemporaryFile() as rows, TemporaryFile() as file:
            writer = TableWriter(format, rows)
            async for page in pages:
                writer.add(page)
            await asyncio.to_thread(writer.write, file)
            file.seek(0)
            while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                yield chunk


async def _pages(records: Records, collection: str) -> AsyncIterator[list[Record]]:
    cursor = None
    while True:
        page = await records.query(collection, limit=_PAGE_RECORDS, cursor=cursor)
        if page.records:
            yield page.records
        if not (cursor := page.cursor):
            return
        # SQLite reads on the event loop.
        await asyncio.sleep(0)


def _object(record: Record) -> str:
    return json.dumps(layout.as_object(record), ensure_ascii=False)
