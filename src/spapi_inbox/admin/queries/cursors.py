"""A cursor names a key, not a row or an offset, so it stays exact while records change."""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from spapi_inbox.admin.queries.spec import QuerySpec, is_name
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.runtime.errors import BadInput


def encode(key: WorkKey) -> str:
    body = json.dumps(key, ensure_ascii=False, separators=(",", ":")).encode()
    return urlsafe_b64encode(body + zlib.crc32(body).to_bytes(4)).decode().rstrip("=")


def decode(cursor: str, spec: QuerySpec) -> WorkKey:
    with suppress(ValueError, TypeError, RecursionError):
        match json.loads(urlsafe_b64decode(cursor + "==")[:-4]):
            case [str(lane), str(type), str(marketplace_id), str(name)]:
                if type != spec.kind.record:
                    raise BadInput(f"The cursor is not from a list of {spec.plural}.")
                key = WorkKey(lane, spec.kind.record, marketplace_id, name)
                if encode(key) == cursor and is_name(name) and is_name(lane + marketplace_id):
                    return key
    raise BadInput("The cursor is not valid. Pass the `next` of the page before, unchanged.")
