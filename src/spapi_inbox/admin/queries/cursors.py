"""A cursor names a key, not a row or an offset, so it stays exact while records change."""

from spapi_inbox.admin.paging import bad_cursor, decode_cursor, encode_cursor
from spapi_inbox.admin.queries.spec import QuerySpec, is_name
from spapi_inbox.domain.work import WorkKey


def encode(key: WorkKey) -> str:
    return encode_cursor(f"{key.type} records", f"{key.lane}#{key.marketplace_id}#{key.name}")


def decode(cursor: str, spec: QuerySpec) -> WorkKey:
    type = spec.kind.record
    (place,) = decode_cursor(cursor, f"{type} records", 1)
    parts = place.split("#", 2)
    if len(parts) < 3 or not (is_name(parts[0] + parts[1]) and is_name(parts[2])):
        raise bad_cursor()
    return WorkKey(parts[0], type, parts[1], parts[2])
