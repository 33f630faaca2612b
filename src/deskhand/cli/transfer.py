"""`deskhand data import` and `deskhand data export`."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.cli.data import Ttl, as_operator, with_records
from deskhand.errors import InvalidArguments

if TYPE_CHECKING:
    from deskhand.project import Project
    from deskhand.records import Records
    from deskhand.transfer import Imported, Preview, Reading


class Format(StrEnum):
    csv = "csv"
    tsv = "tsv"
    xlsx = "xlsx"
    json = "json"
    jsonl = "jsonl"


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def import_records(
    collection: str,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, XLSX, XLS, ODS, JSON or JSON Lines.")],
    key: Annotated[
        str | None, _option("COLUMN", "Holds each record's key. Else that of the last import.")
    ] = None,
    customer_column: Annotated[str | None, _option("COLUMN", "Says whose record it is.")] = None,
    ttl: Ttl = None,
    preview: Annotated[bool, typer.Option("--preview", help="Show how the file is read.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and save nothing.")] = False,
    encoding: Annotated[str | None, _option("NAME", "Such as utf-8 or windows-1251.")] = None,
    delimiter: Annotated[str | None, _option("SIGN", "One sign, or tab.")] = None,
    sheet: Annotated[str | None, _option("NAME", "A sheet's name or number.")] = None,
    header_row: Annotated[int | None, _option("N", "The header's row, or 0 for none.")] = None,
    type: Annotated[
        list[str] | None, _option("COLUMN=TYPE", "text, number, date or boolean. May be repeated.")
    ] = None,
    guess_types: Annotated[
        bool, typer.Option("--guess-types", help="Give columns the types that their cells suggest.")
    ] = False,
    declare: Annotated[
        bool, typer.Option("--declare", help="Add the types to the collection's fields.")
    ] = False,
    locale: Annotated[str | None, _option("NAME", "How numbers and dates are written.")] = None,
    skip_hidden: Annotated[
        bool, typer.Option("--skip-hidden", help="Leave out hidden rows and columns.")
    ] = False,
    keep_totals: Annotated[
        bool, typer.Option("--keep-totals", help="Import rows that look like totals too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Save each row of a file as a record. A bad file changes nothing."""
    from deskhand import transfer
    from deskhand.transfer.options import parse_types

    choices: dict[str, Any] = {
        "key": key,
        "encoding": encoding,
        "delimiter": delimiter,
        "sheet": sheet,
        "header_row": header_row,
        "types": parse_types(type or ()),
        "locale": locale,
        "guess_types": guess_types,
        "skip_hidden": skip_hidden,
        "keep_totals": keep_totals,
    }
    if preview:
        seen = with_records(
            lambda records: transfer.preview(
                file, rows=5, records=records, collection=collection, **choices
            )
        )
        context.show(asdict(seen), _preview_lines(seen), as_json=as_json)
        return

    async def run(project: "Project") -> None:
        with _progress() as on_progress:
            done = await transfer.import_file(
                *(project.records.acting_as(as_operator()), collection, file),
                customer_column=customer_column,
                ttl=ttl,
                dry_run=dry_run,
                on_progress=on_progress,
                **choices,
            )
        context.show(
            done.to_json() | {"dry_run": dry_run}, _result_lines(done, dry_run), as_json=as_json
        )
        for note in [] if as_json else [*done.notes, *_advice(done.reading)]:
            context.notice(note)
        if declare and not dry_run and (fields := done.reading.fields_to_declare):
            await project.editor.change_rules(collection, {"fields": fields})
            context.notice(f"Declared as fields: {', '.join(fields)}.")

    context.in_project(run)


def _result_lines(done: "Imported", dry_run: bool) -> Iterator[str]:
    left_out = f", {done.reading.left_out:,} left out" if done.reading.left_out else ""
    counts = f"{done.created:,} created, {done.replaced:,} replaced, {done.unchanged:,} unchanged"
    yield f"{counts}{left_out}."
    if when := done.expires_at:
        yield f"They expire from {when:%Y-%m-%d %H:%M} UTC. Choose another time with --ttl."
    elif done.created or done.replaced or done.unchanged:
        yield "They never expire."
    if dry_run:
        yield "This was a dry run, so nothing was saved."


def _advice(reading: "Reading") -> Iterator[str]:
    """Only a delimited file's cells are all text."""
    as_text = [name for name in reading.suggested_fields if name not in reading.types]
    if as_text and reading.delimiter:
        yield (
            f"These columns look like numbers or dates, and stay text: {', '.join(as_text):.500}. "
            "Convert them with --type or --guess-types."
        )


def _preview_lines(seen: "Preview") -> Iterator[str]:
    reading = seen.reading
    facts = {
        "Format": seen.format,
        "Encoding": reading.encoding,
        "Delimiter": reading.delimiter and repr(reading.delimiter),
        "Sheet": reading.sheet and f"{reading.sheet} (of: {', '.join(reading.sheets)})",
        "Header row": reading.header_row,
        "Key": seen.key or "none found",
        "Rows": f"{seen.total:,}",
    }
    yield from (f"{name + ':':12}{fact}" for name, fact in facts.items() if fact is not None)
    yield ""
    width = min(max(map(len, seen.columns), default=0), 40)
    for name in seen.columns:
        suggested = reading.suggested_fields.get(name)
        kind = reading.types.get(name) or (f"as is ({suggested}?)" if suggested else "as is")
        cells = (f"{context.one_line(row[name]):.30}" for row in seen.rows if name in row)
        yield f"{name:{width}}  {kind:15}  {', '.join(cells)}"
    yield ""
    yield from [*seen.notes, *_advice(reading), "This was a preview, so nothing was saved."]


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
