"""Alembic runs this file, on the connection that `upgrade` opened and locked."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="deskhand_schema"
)
context.run_migrations()
