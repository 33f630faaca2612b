"""Searches every table of a database, DBOS's too, with no knowledge of what they are."""

import sqlalchemy as sa

from deskhand.db.migrations import engine_for


def cells_with(url, *texts):
    """Return `table.column: value` for each cell that holds one of the texts, in any case."""
    found = []
    with engine_for(url.replace("postgresql:", "postgresql+psycopg:")).connect() as connection:
        inspector = sa.inspect(connection)
        for schema in {"main", "public", "dbos"} & set(inspector.get_schema_names()):
            for table in inspector.get_table_names(schema):
                for row in connection.execute(sa.text(f'SELECT * FROM {schema}."{table}"')):
                    found += [
                        f"{table}.{column}: {cell!s:.300}"
                        for column, cell in row._mapping.items()
                        if any(text.lower() in str(cell).lower() for text in texts)
                    ]
    return found
