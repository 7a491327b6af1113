"""A cursor names a key, not a row or an offset, so it stays exact while records change."""

from spapi_inbox.admin.paging import decode_cursor, encode_cursor
from spapi_inbox.admin.queries.spec import QuerySpec, is_name
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.errors import BadInput


def encode(key: WorkKey) -> str:
    return encode_cursor(f"{key.type} records", key.lane, key.marketplace_id, key.name)


def decode(cursor: str, spec: QuerySpec) -> WorkKey:
    type = spec.kind.record
    lane, marketplace_id, name = decode_cursor(cursor, f"{type} records", 3)
    if not (is_name(name) and is_name(lane + marketplace_id)):
        raise BadInput("The cursor is not valid: it names no possible record.")
    return WorkKey(lane, type, marketplace_id, name)
