"""One project's rows in a database. Tables are found by their columns, so none is forgotten.

Deskhand's own have a `project`. Those of DBOS, the journals of runs, have a `workflow_uuid` that
begins with the run's id. Rows go from one driver to the other one at a time.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
import sqlalchemy as sa
from dbos import DBOS
from dbos import error as dbos_errors

from deskhand import limits
from deskhand.db import Row
from deskhand.db.migrations import engine_for
from deskhand.errors import StorageUnavailable
from deskhand.ids import stable_id

_JOURNALS = "workflow_status"
_RUN_ID_CHARS = len(stable_id())
# A restored heartbeat would keep its runs waiting for a process that is somewhere else.
_NOT_COPIED = ("workers",)
# A nested loop, chosen on stale statistics, would hold every journal against every run.
_POSTGRESQL_SETTINGS = (
    "SET LOCAL enable_nestloop = off; SET LOCAL statement_timeout = 0;"
    f" SET LOCAL lock_timeout = '{limits.LOCK_WAIT_SECONDS}s'"
)


@dataclass(frozen=True)
class Table:
    name: str
    is_journal: bool = False


PROJECTS = Table("projects")


class Session:
    """A session is one transaction, of any length."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._driver: Any = connection.connection.driver_connection
        self._on_sqlite = connection.dialect.name == "sqlite"

    def execute(self, sql: str, **parameters: object) -> Sequence[Row]:
        result = self._connection.execute(sa.text(sql), parameters)
        return result.all() if result.returns_rows else []

    def tables(self) -> list[Table]:
        """List the tables in an order in which they can be filled. Ask only a backup for them."""
        found = [PROJECTS]
        for name in sorted(sa.inspect(self._connection).get_table_names(), key=_JOURNALS.__ne__):
            columns = self.columns(Table(name))
            if "project" in columns or "workflow_uuid" in columns:
                found.append(Table(name, is_journal="project" not in columns))
        return sorted(found, key=lambda table: table.is_journal)

    def columns(self, table: Table) -> list[str]:
        """List a table's columns, or none if there is no such table."""
        inspector, schema = sa.inspect(self._connection), self._schema(table)
        if not inspector.has_table(table.name, schema):
            return []
        return [column["name"] for column in inspector.get_columns(table.name, schema)]

    def has_rows(self, table: Table, project: int) -> bool:
        return bool(self.execute(f"SELECT 1 FROM {self._rows(table, project)} LIMIT 1"))

    def delete(self, table: Table, project: int) -> None:
        self.execute(f"DELETE FROM {self._rows(table, project)}")

    def copy_from(self, source: "Session", tables: list[Table], project: int) -> None:
        for table in tables:
            names = source.columns(table)
            if table.is_journal:
                # Releases of DBOS differ by tables and columns that an older one does not need.
                names = sorted({*names} & {*self.columns(table)})
            if names and table.name not in _NOT_COPIED:
                columns = [f'"{name}"' for name in names]
                sql = f"SELECT {', '.join(columns)} FROM {source._rows(table, project)}"
                with closing(source._read(sql)) as rows:
                    self._write(table, columns, rows)

    def _read(self, sql: str) -> Any:
        return self._driver.execute(sql) if self._on_sqlite else self._driver.cursor().stream(sql)

    def _write(self, table: Table, columns: list[str], rows: Iterable[Row]) -> None:
        into = f"{self._name(table)} ({', '.join(columns)})"
        if self._on_sqlite:
            marks = ", ".join("?" * len(columns))
            self._driver.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)
        else:
            with self._driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def _schema(self, table: Table) -> str | None:
        return "dbos" if table.is_journal and not self._on_sqlite else None

    def _name(self, table: Table) -> str:
        return ".".join(f'"{part}"' for part in (self._schema(table), table.name) if part)

    def _rows(self, table: Table, project: int) -> str:
        if table.is_journal:
            runs = f"SELECT id FROM runs WHERE project = {project}"
            condition = f"substr(workflow_uuid, 1, {_RUN_ID_CHARS}) IN ({runs})"
        else:
            condition = f"{'id' if table == PROJECTS else 'project'} = {project}"
        return f"{self._name(table)} WHERE {condition}"


@contextmanager
def reading(url: str) -> Iterator[Session]:
    """Read the database as it was at one moment. No writer has to wait."""
    with _translated(), engine_for(url).connect() as connection:
        session = Session(connection)
        if connection.dialect.name == "sqlite":
            session.execute("BEGIN")
        else:
            session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            session.execute(_POSTGRESQL_SETTINGS)
        yield session


@contextmanager
def writing(url: str) -> Iterator[Session]:
    """Open a transaction that commits durably on leaving."""
    with _translated(), engine_for(url).begin() as connection:
        session = Session(connection)
        if connection.dialect.name == "sqlite":
            session.execute("PRAGMA synchronous = FULL")
            session.execute("PRAGMA secure_delete = ON")
            session.execute("BEGIN IMMEDIATE")
        else:
            session.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            session.execute(_POSTGRESQL_SETTINGS)
        yield session


def make_journal_tables(url: str) -> None:
    with _translated():
        DBOS.migrate(engine_for(url).url.render_as_string(hide_password=False))


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (
        sa.exc.SQLAlchemyError,
        sqlite3.Error,
        psycopg.Error,
        dbos_errors.DBOSException,
    ) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise StorageUnavailable(
            f"Cannot copy the project's data: {cause}. "
            "Check the database and the free disk space, then try again."
        ) from error
