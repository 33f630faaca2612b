"""`deskhand data import` and `deskhand data export`."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.cli.data import Ttl, with_records
from deskhand.errors import InvalidArguments

if TYPE_CHECKING:
    from deskhand.records import Records


class Format(StrEnum):
    csv = "csv"
    tsv = "tsv"
    xlsx = "xlsx"
    json = "json"
    jsonl = "jsonl"


def import_records(
    collection: str,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, XLSX, JSON or JSON Lines.")],
    key: Annotated[str, typer.Option(metavar="COLUMN", help="Holds each record's key.")],
    customer_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Says whose record it is.")
    ] = None,
    ttl: Ttl = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and save nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save each row of a file as a record. A bad file changes nothing."""
    from deskhand.transfer import import_file

    with _progress() as on_progress:
        done = with_records(
            lambda records: import_file(
                records,
                collection,
                file,
                key=key,
                customer_column=customer_column,
                ttl=ttl,
                dry_run=dry_run,
                on_progress=on_progress,
            )
        )
    when = done.expires_at
    lines = [f"{done.created:,} created, {done.replaced:,} replaced, {done.unchanged:,} unchanged."]
    if when:
        lines.append(f"They expire from {when:%Y-%m-%d %H:%M} UTC. Choose another time with --ttl.")
    elif done.created or done.replaced or done.unchanged:
        lines.append("They never expire.")
    if dry_run:
        lines.append("This was a dry run, so nothing was saved.")
    result = asdict(done) | {"expires_at": when and when.isoformat(), "dry_run": dry_run}
    context.show(result, lines, as_json=as_json)
    for note in [] if as_json else done.notes:
        context.notice(note)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def export_records(
    collection: str,
    file: Annotated[Path | None, typer.Argument(help="Else standard output.")] = None,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="Else by FILE's ending, or csv.")
    ] = None,
) -> None:
    """Write a collection's records to a file that can be imported again."""
    from deskhand.transfer import export, format_of

    file = None if file == Path("-") else file
    chosen = format or format_of(file.name if file else "") or "csv"
    if chosen == "xlsx" and file is None and sys.stdout.isatty():
        raise typer.BadParameter("A workbook cannot be shown here. Name a file.")

    async def write(records: "Records") -> None:
        await _save(export(records, collection, chosen), file)
        if not (await records.list_keys(collection, limit=1)).keys:
            context.notice(f"There are no records in {collection!r}.")

    with_records(write)


async def _save(chunks: AsyncIterator[bytes], file: Path | None) -> None:
    try:
        with _output(file) as output:
            async for chunk in chunks:
                output.write(chunk)
    except BrokenPipeError:
        raise  # Typer ends quietly on this, as `| head` expects.
    except OSError as error:
        place = file or "the export"
        raise InvalidArguments(f"Cannot write {place}: {error.strerror}. Check the path.") from None


@contextmanager
def _output(file: Path | None) -> Iterator[BinaryIO]:
    if file is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif file.exists() and not file.is_file():
        with file.open("wb") as device:
            yield device
    else:
        # An export that fails must not cost the earlier one of that name.
        file = file.resolve()
        partial = file.with_name(f"{file.name}.partial")
        try:
            partial.touch(file.stat().st_mode if file.exists() else 0o666)
            with partial.open("wb") as output:
                yield output
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
