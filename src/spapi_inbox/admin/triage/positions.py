"""Cursors of notifications and holds. One names an index entry, which need not still exist."""

from collections.abc import Collection

from spapi_inbox.admin.paging import bad_cursor, decode_cursor, encode_cursor
from spapi_inbox.store.timeline import Position

MAX_KEY_BYTES = 1000


def cursor_at(position: Position, of: str) -> str:
    return encode_cursor(of, *position)


def position_of(cursor: str | None, of: str, lists: Collection[str]) -> Position | None:
    if cursor is None:
        return None
    position = Position(*decode_cursor(cursor, of, len(Position._fields)))
    if position.list not in lists or any(len(part.encode()) > MAX_KEY_BYTES for part in position):
        raise bad_cursor()
    return position
