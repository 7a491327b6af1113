"""Creating and upgrading our tables. Nothing is ever dropped, so the user's views keep working."""

from sqlalchemy import Connection, Table, inspect
from sqlalchemy.schema import CreateColumn

from spapi_inbox.runtime.errors import Problem
from spapi_inbox.sync.schema import BATCH, Schema


def upgrade(connection: Connection, schema: Schema) -> bool:
    """Add the tables and columns that are missing. Returns whether there were any."""
    inspector = inspect(connection)
    changed = False
    for table in schema.metadata.tables.values():
        if not inspector.has_table(table.name):
            table.create(connection)
            changed = True
            continue
        present = {column["name"] for column in inspector.get_columns(table.name)}
        key = inspector.get_pk_constraint(table.name)["constrained_columns"]
        if BATCH not in present or key != table.primary_key.columns.keys():
            raise Problem(
                f"The database has a {table.name} that sync did not make. "
                "Rename it, or give sync another schema or database."
            )
        for name in [column.name for column in table.columns if column.name not in present]:
            _add_column(connection, table, name)
            changed = True
    return changed


def create_indexes(connection: Connection, schema: Schema) -> None:
    for table in schema.data_tables:
        for index in table.indexes:
            index.create(connection, checkfirst=True)


def _add_column(connection: Connection, table: Table, name: str) -> None:
    column = CreateColumn(table.columns[name]).compile(connection)
    connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {column}")
