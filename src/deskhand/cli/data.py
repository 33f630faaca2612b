"""`deskhand data`: the store, with the operator's access."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson, one_line, parsed_json
from deskhand.errors import InvalidArguments

if TYPE_CHECKING:
    from deskhand.project import Project
    from deskhand.records import Author, Records

T = TypeVar("T")

app = typer.Typer(no_args_is_help=True, help="Read and change records.")
# This makes a negative number a value, and not an option.
_TAKES_NUMBERS = {"ignore_unknown_options": True}
_OPS = "eq ne lt lte gt gte in contains starts_with matches exists"
_CONDITION = re.compile(rf"\s*(.*?)\s+({_OPS.replace(' ', '|')})(?:\s+(.*))?")

Value = Annotated[str, typer.Argument(metavar="JSON", help="The value, or - for standard input.")]
Ttl = Annotated[str | None, typer.Option(metavar="D", help="Such as 15m, 30d or never.")]
Owner = Annotated[str | None, typer.Option(metavar="ID", help="Whose record it is.")]
Version = Annotated[int | None, typer.Option(metavar="N", help="Only if it is at this version.")]
Prefix = Annotated[str, typer.Option(metavar="TEXT", help="Only keys that start with this.")]
Limit = Annotated[int, typer.Option(metavar="N", help="The most to print.")]
Cursor = Annotated[str | None, typer.Option(metavar="C", help="Where the last page ended.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="'FIELD OP VALUE'", help="Such as 'total gte 100'. May be repeated."),
]
AlwaysJson = Annotated[bool, typer.Option("--json", hidden=True)]
AnyOf = Annotated[bool, typer.Option("--any", help="One condition is enough.")]


def as_operator() -> "Author":
    from deskhand.records import Author

    return Author(person=context.person())


def with_records(command: Callable[["Records"], Awaitable[T]]) -> T:
    return context.in_project(lambda project: command(project.records.acting_as(as_operator())))


def _conditions(where: list[str] | None) -> list[tuple[str, str, Any]]:
    conditions = []
    for text in where or []:
        if not (match := _CONDITION.fullmatch(text)) or not (match[3] or match[2] == "exists"):
            raise InvalidArguments(
                f"{text!r} is not a condition. Write FIELD OP VALUE, where OP is one of: {_OPS}."
            )
        field, op, value = match[1], match[2], match[3] or "true"
        try:
            conditions.append((field, op, value if op == "matches" else json.loads(value)))
        except ValueError:
            conditions.append((field, op, value))
    return conditions


def _warn(collection: str, unreadable: dict[str, int]) -> None:
    from deskhand.records.results import unreadable_warning

    if unreadable:
        context.notice(unreadable_warning(collection, unreadable))


def _more(cursor: str | None) -> None:
    if cursor:
        context.notice(f"There are more. For the next page, add: --cursor {cursor}")


@app.command()
def get(
    collection: str,
    key: str,
    meta: Annotated[bool, typer.Option("--meta", help="With version, times and customer.")] = False,
    as_json: AlwaysJson = False,
) -> None:
    """Print a record's value as JSON. Exits 1 if there is none."""
    record = with_records(lambda records: records.get(collection, key))
    if record is None:
        context.notice(f"There is no record {key!r} in {collection!r}.")
        raise typer.Exit(1)
    context.show_json(record.to_json() if meta else record.value)


@app.command("set", context_settings=_TAKES_NUMBERS)
def set_record(
    collection: str,
    key: str,
    value: Value,
    ttl: Ttl = None,
    customer: Owner = None,
    if_version: Version = None,
    as_json: AlwaysJson = False,
) -> None:
    """Create or overwrite a record."""
    record = with_records(
        lambda records: records.set(
            collection, key, parsed_json(value), ttl=ttl, customer=customer, if_version=if_version
        )
    )
    expires_at = record.to_json()["expires_at"]
    context.show_json({"saved": True, "version": record.version, "expires_at": expires_at})


@app.command(context_settings=_TAKES_NUMBERS)
def claim(
    collection: str,
    key: str,
    value: Value,
    ttl: Ttl = None,
    customer: Owner = None,
    as_json: AlwaysJson = False,
) -> None:
    """Save a record only if its key is free. Exits 1 if it is taken."""
    result = with_records(
        lambda records: records.claim(
            collection, key, parsed_json(value), ttl=ttl, customer=customer
        )
    )
    context.show_json({"claimed": result.claimed})
    raise typer.Exit(0 if result.claimed else 1)


@app.command()
def merge(
    collection: str, key: str, fields: Value, ttl: Ttl = None, if_version: Version = None
) -> None:
    """Change some fields of a record, and print its new value."""
    record = with_records(
        lambda records: records.merge(
            collection, key, parsed_json(fields), ttl=ttl, if_version=if_version
        )
    )
    context.show_json(record.value)


@app.command()
def increment(
    collection: str,
    key: str,
    by: Annotated[str, typer.Option(metavar="N", help="The step.")] = "1",
    maximum: Annotated[str, typer.Option(metavar="N", help="Exit 1 rather than pass it.")] = "",
    ttl: Ttl = None,
) -> None:
    """Add to a number. A missing key counts as 0."""
    result = with_records(
        lambda records: records.increment(
            collection, key, parsed_json(by), maximum=parsed_json(maximum or "null"), ttl=ttl
        )
    )
    context.show_json(asdict(result))
    raise typer.Exit(0 if result.incremented else 1)


@app.command()
def delete(
    collection: str,
    key: str,
    if_version: Version = None,
    as_json: AlwaysJson = False,
) -> None:
    """Delete a record, and say whether there was one."""
    deleted = with_records(lambda records: records.delete(collection, key, if_version=if_version))
    context.show_json({"deleted": deleted})


@app.command("list")
def list_keys(
    collection: Annotated[str | None, typer.Argument()] = None,
    prefix: Prefix = "",
    limit: Limit = 1000,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    """List a collection's keys; with no collection, the collections and their counts."""
    if collection is None:
        counts = with_records(lambda records: records.collections())
        lines = [f"{name}\t{count}" for name, count in counts.items()]
        context.show(counts, lines, as_json=as_json)
        return
    page = with_records(lambda r: r.list_keys(collection, prefix, limit=limit, cursor=cursor))
    result = {"keys": page.keys, "truncated": page.truncated, "cursor": page.cursor}
    context.show(result, page.keys, as_json=as_json)
    _more(None if as_json else page.cursor)


@app.command()
def query(
    collection: str,
    where: Where = None,
    any_of: AnyOf = False,
    prefix: Prefix = "",
    order_by: Annotated[str | None, typer.Option(metavar="FIELD", help="Else by key.")] = None,
    descending: Annotated[bool, typer.Option("--descending", help="Largest first.")] = False,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    """Find records by their fields."""
    page = with_records(
        lambda records: records.query(
            collection,
            _conditions(where),
            match="any" if any_of else "all",
            prefix=prefix,
            order_by=order_by,
            descending=descending,
            limit=limit,
            cursor=cursor,
        )
    )
    lines = [f"{record.key}\t{one_line(record.value)}" for record in page.records]
    context.show(page.to_json(), lines, as_json=as_json)
    _warn(collection, page.unreadable)
    _more(None if as_json else page.cursor)


@app.command()
def count(
    collection: str,
    where: Where = None,
    any_of: AnyOf = False,
    prefix: Prefix = "",
    as_json: AlwaysJson = False,
) -> None:
    """Count a collection's records."""
    counted = with_records(
        lambda records: records.tally(
            collection, _conditions(where), match="any" if any_of else "all", prefix=prefix
        )
    )
    print(counted.count)
    _warn(collection, counted.unreadable)


@app.command()
def history(collection: str, key: str, as_json: AsJson = False) -> None:
    """Show who changed a record and when, newest first."""
    changes = with_records(lambda records: records.history(collection, key))
    lines = [
        f"{change.time:%Y-%m-%d %H:%M:%S}Z\tv{change.version}\t{change.operation}\t"
        f"{', '.join(f'{kind} {name}' for kind, name in change.author.to_json().items()) or '-'}\t"
        f"{one_line(change.value) if change.has_value else ''}"
        for change in changes
    ]
    context.show([change.to_json() for change in changes], lines, as_json=as_json)


@app.command()
def usage() -> None:
    """Show how much of the quota is in use."""

    async def measure(records: "Records") -> dict[str, Any]:
        quota = (await records.settings()).quota
        return {**asdict(await records.usage()), "quota": quota.model_dump()}

    context.show_json(with_records(measure))


@app.command()
def sweep() -> None:
    """Free the space of expired records now."""
    context.show_json({"swept": with_records(lambda records: records.sweep())})


@app.command()
def erase(customer: str) -> None:
    """Remove all that is held on one customer. This cannot be undone."""

    async def erase_if_known(project: "Project") -> dict[str, int]:
        if (await project.customers.data(customer)).is_empty:
            context.notice(f"No customer has the id {customer!r}. Check how it is spelled.")
        return await project.erase_customer(customer, by=as_operator())

    context.show_json(context.in_project(erase_if_known))
