"""The statements that read a span of the live records."""

from collections.abc import Awaitable, Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from deskhand.db import Bulk, Row, Transaction
from deskhand.records import rows, staging
from deskhand.records.view import Span

Fetch = Callable[..., Awaitable[Sequence[Row]]]
"""It is `Database.fetch`, or `Transaction.execute` under the ledger's lock."""

WHOLE_ROW = f"key, {rows.COLUMNS}"


class Fingerprint(NamedTuple):
    """Every change to a span changes this: a write has a higher version than all before it,
    and a removal with no write lowers the count."""

    records: int
    newest_version: int


def _fingerprints(whose: str) -> Bulk:
    return Bulk(
        "SELECT n, count(key), coalesce(max(version), 0) FROM {rows} LEFT JOIN records"
        " ON project = given.p AND collection = given.c AND key >= given.first"
        f" AND key < given.past AND expires_at + 0 > given.now{whose} GROUP BY n",
        n="bigint",
        p="bigint",
        c="text",
        first="text",
        past="text",
        u="text",
        now="float8",
    )


_OF_ANYONE, _OF_CUSTOMER = _fingerprints(""), _fingerprints(" AND customer = given.u")


def _condition(project: int, span: Span, now: float) -> tuple[str, tuple[object, ...]]:
    # The "+ 0" keeps the planner on the index of keys, and off the index of expiry times.
    sql = "project = ? AND collection = ? AND key >= ? AND key < ? AND expires_at + 0 > ?"
    parameters = (project, span.collection, span.first, span.past, now)
    if span.customer is None:
        return sql, parameters
    return f"{sql} AND customer = ?", (*parameters, span.customer)


async def page(
    fetch: Fetch,
    columns: str,
    project: int,
    span: Span,
    now: float,
    most: int,
    descending: bool = False,
    merged: bool = False,
) -> Sequence[Row]:
    """The first of the columns is the key. With `merged`, a published import's rows count too."""
    condition, parameters = _condition(project, span, now)
    order = f"ORDER BY key{' DESC' if descending else ''} LIMIT ?"
    if not merged:
        sql = f"SELECT {columns} FROM records WHERE {condition} {order}"
        return await fetch(sql, *parameters, most)
    # To leave out every record that has a stand-in, the database might have to walk all of them.
    shown = "expires_at > ? AND coalesce(customer, '') = coalesce(?, customer, '')"
    hidden = f"EXISTS ({staging.stand_in(project)} AND NOT ({shown}))"
    found = await fetch(
        f"SELECT * FROM (SELECT 0, {columns} FROM records"
        f" WHERE {condition} AND NOT {hidden} {order}) AS old UNION ALL"
        f" SELECT * FROM (SELECT 1, {columns} FROM {staging.published_rows(project)}"
        f" WHERE {condition} {order}) AS new",
        *(*parameters, now, span.customer, most, *parameters, most),
    )
    by_key = {row[1]: row[1:] for row in sorted(found, key=itemgetter(0))}
    return [by_key[key] for key in sorted(by_key, reverse=descending)[:most]]


async def fingerprint(
    fetch: Fetch, project: int, span: Span, now: float, merged: bool = False
) -> Fingerprint:
    condition, parameters = _condition(project, span, now)
    # With no order, PostgreSQL may walk the whole project by its expiry times.
    sql = f"SELECT version FROM records WHERE {condition} ORDER BY key"
    if merged:
        sql, parameters = staging.select_merged("version", project, condition), 2 * parameters
    sql = f"SELECT count(*), coalesce(max(version), 0) FROM ({sql}) AS live"
    return Fingerprint._make((await fetch(sql, *parameters))[0])


async def fingerprints(
    transaction: Transaction, project: int, spans: Sequence[Span], now: float, merged: bool
) -> list[Fingerprint]:
    if merged:
        return [await fingerprint(transaction.execute, project, span, now, True) for span in spans]
    wanted = [(n, project, *span, now) for n, span in enumerate(spans)]
    of_anyone = [row for row in wanted if spans[row[0]].customer is None]
    of_customers = [row for row in wanted if spans[row[0]].customer is not None]
    found = [
        *await transaction.fetch_bulk(_OF_ANYONE, of_anyone),
        *await transaction.fetch_bulk(_OF_CUSTOMER, of_customers),
    ]
    return [Fingerprint._make(row[1:]) for row in sorted(map(tuple, found))]
