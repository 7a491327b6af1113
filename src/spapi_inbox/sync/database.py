"""The user's database: our tables, and the position in the change log that they have reached.

Invariants:
- Rows and position commit in one transaction.
- A page is written only at the position that it was read from. So when two processes sync one
  database, the slower one's page is dropped, and no row goes backwards.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import DBAPIError

from spapi_inbox.admin.changes.page import ChangePage
from spapi_inbox.runtime.clock import iso
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.sync.engines import problem_of
from spapi_inbox.sync.schema import BATCH, Schema
from spapi_inbox.sync.upgrade import create_indexes, upgrade
from spapi_inbox.sync.writer import Writer


@dataclass(frozen=True)
class Stack:
    name: str
    id: str  # tells it from a stack of the same name in another account or region


@dataclass(frozen=True)
class Position:
    batch: int
    cursor: str | None  # None asks for a refill
    refills: dict[str, int]  # those under way


class Database:
    def __init__(self, engine: Engine, schema: Schema, stack: Stack) -> None:
        self._engine = engine
        self._schema = schema
        self._stack = stack

    def prepare(self) -> Position:
        """Create or upgrade the tables. A refusal changes nothing."""
        schema, state = self._schema, self._schema.state
        with self._transaction() as connection:
            upgraded = upgrade(connection, schema)
            create_indexes(connection, schema)
            row = self._state(connection)
            if row is None:
                first = {"stack": self._stack.name, "stack_id": self._stack.id}
                first_batch = {BATCH: self._last_batch(connection)}
                connection.execute(state.insert().values(id=1, **first, **first_batch))
            if row is None or upgraded or row.schema_version != schema.version:
                connection.execute(
                    state.update().values(cursor=None, schema_version=schema.version)
                )
            return self._position(connection)

    def position(self) -> Position:
        with self._transaction() as connection:
            return self._position(connection)

    def write(
        self, at: Position, page: ChangePage, read_at: float, *, refill: bool
    ) -> Position | None:
        """Commit a page, which with `refill` is the log's first. None if `at` has been passed."""
        with self._transaction() as connection:
            if self._position(connection) != at:
                return None
            writer = Writer(connection, self._schema, at.batch + 1, at.refills)
            if refill:
                writer.start_refill()
            writer.write(page.items)
            if not page.more:
                writer.finish_refills()
            state = {
                BATCH: writer.batch,
                "cursor": page.cursor,
                "refills": json.dumps(writer.refills),
            }
            if not writer.refills:
                state["current_as_of"] = iso(read_at - page.behind)
            connection.execute(self._schema.state.update().values(state))
        return Position(writer.batch, page.cursor, writer.refills)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            self.close()  # After a failover, only a new connection reaches the new primary.
            raise problem_of(error) from None

    def _state(self, connection: Connection) -> Any:
        # The driver cannot read a time from a server whose DateStyle is not ISO.
        columns = [each for each in self._schema.state.columns if each.name != "current_as_of"]
        row = connection.execute(select(*columns)).first()
        if row is not None and row.stack_id != self._stack.id:
            raise Problem(
                f"This database follows another stack, named {row.stack}. Use another "
                "database, or run `DELETE FROM spapi_sync` to have its rows replaced."
            )
        return row

    def _position(self, connection: Connection) -> Position:
        row = self._state(connection)
        if row is None or row.schema_version != self._schema.version:
            raise Problem(
                "The tables were reset, or upgraded by another release. Start sync again."
            )
        return Position(row._mapping[BATCH], row.cursor, json.loads(row.refills or "{}"))

    def _last_batch(self, connection: Connection) -> int:
        newest = [select(func.max(table.c[BATCH])) for table in self._schema.data_tables]
        return max(connection.scalar(query) or 0 for query in newest)
