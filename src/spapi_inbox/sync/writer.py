"""Writing changes to the tables, inside the caller's transaction.

Rows are updated in place, so the user's foreign keys to them hold. That goes for a refill too:
a row is deleted only when the refill has ended without writing it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby

from sqlalchemy import Connection

from spapi_inbox.admin.changes.page import RecordChange
from spapi_inbox.admin.copies import Copy
from spapi_inbox.sync.engines import insert_into
from spapi_inbox.sync.schema import BATCH, KindLayout, Layout, Row, Schema

EVERY_SELLER = "*"


class Writer:
    def __init__(
        self, connection: Connection, schema: Schema, batch: int, refills: Mapping[str, int]
    ) -> None:
        self._connection = connection
        self._schema = schema
        self.batch = batch  # stamped on each row written
        self.refills = dict(refills)  # the first batch of each that is under way, by seller

    def start_refill(self, seller_id: str = EVERY_SELLER) -> None:
        self.batch += 1
        self.refills[seller_id] = self.batch

    def finish_refills(self) -> None:
        for seller_id, first_batch in self.refills.items():
            for table in reversed(self._schema.data_tables):  # children first
                stale = table.delete().where(table.c[BATCH] < first_batch)
                if seller_id != EVERY_SELLER:
                    stale = stale.where(table.c.seller_id == seller_id)
                self._connection.execute(stale)
        self.refills = {}

    def write(self, changes: Sequence[RecordChange]) -> None:
        for write, run in groupby(changes, self._writer_of):
            write(run)

    def _writer_of(self, change: RecordChange) -> Callable[[Iterable[RecordChange]], None]:
        if change.kind not in self._schema.kinds:
            return self._write_sellers
        return self._write_records if change.copy else self._delete_records

    def _delete_records(self, changes: Iterable[RecordChange]) -> None:
        for change in changes:
            kind = self._schema.kinds[change.kind]
            key = kind.flat.key_of(change.marketplace_id or "", change.id or "")
            key["seller_id"] = change.seller_id
            for layout in (*kind.children.values(), kind.records):
                self._connection.execute(layout.table.delete().filter_by(**key))

    def _write_sellers(self, changes: Iterable[RecordChange]) -> None:
        sellers = self._schema.sellers
        for change in changes:
            if (seller := change.record) is None:
                # The log follows this with all that the seller still has, which may be nothing.
                self.start_refill(change.seller_id)
            else:
                self._upsert(sellers, [sellers.row(seller, self.batch)])

    def _write_records(self, changes: Iterable[RecordChange]) -> None:
        copies = defaultdict(list)
        for change in changes:
            if change.copy:
                copies[change.kind].append(change.copy)
        for kind, of_kind in copies.items():
            self._write_copies(self._schema.kinds[kind], of_kind)

    def _write_copies(self, kind: KindLayout, copies: Iterable[Copy]) -> None:
        rows, flats = {}, {}
        for copy in copies:
            row = kind.records.row(vars(copy.flat) | {"item": copy.document}, self.batch)
            key = row[: len(kind.records.key)]
            rows[key], flats[key] = row, copy.flat
        self._upsert(kind.records, list(rows.values()))
        for field, layout in kind.children.items():
            children = [
                vars(child) | dict(zip(layout.key, (*key, position), strict=True))
                for key, flat in flats.items()
                for position, child in enumerate(getattr(flat, field))
            ]
            self._upsert(layout, [layout.row(child, self.batch) for child in children])
            self._trim(layout, {key: len(getattr(flat, field)) for key, flat in flats.items()})

    def _upsert(self, layout: Layout, rows: list[Row]) -> None:
        if not rows:
            return
        insert = insert_into(layout.table, self._connection)
        others = {each.name: each for each in insert.excluded if each.name not in layout.key}
        upsert = insert.on_conflict_do_update(index_elements=layout.key, set_=others)
        # The rows are ready for the driver, so they skip SQLAlchemy's work on each value.
        self._connection.exec_driver_sql(str(upsert.compile(self._connection)), rows)

    def _trim(self, children: Layout, lengths: Mapping[Row, int]) -> None:
        """Delete the rows beyond each record's list. Records that are alike share a statement."""
        ids = defaultdict(list)
        for key, length in lengths.items():
            ids[key[:-1], length].append(key[-1])
        *scope_columns, id, position = children.table.primary_key
        for (scope, length), names in ids.items():
            in_scope = [each == value for each, value in zip(scope_columns, scope, strict=True)]
            beyond = children.table.delete().where(*in_scope, id.in_(names), position >= length)
            self._connection.execute(beyond)
