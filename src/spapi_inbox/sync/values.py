"""Amazon's values, made fit for SQL. A value that a database refuses would stop `sync` for good.

Both databases get the same values. NUL and lone surrogates, which PostgreSQL cannot store, are
spelled out as the six characters of their JSON escape. A number or time that is not one is NULL.
"""

import json
import re
from typing import Any

from spapi_inbox.runtime.clock import iso, parse_time

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DECIMAL = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]{0,100})?|\.[0-9]{1,100})([eE][-+]?[0-9]{1,3})?")
# An escaped backslash is matched too, so that the text after it is not taken for an escape.
_ESCAPES = re.compile(r"\\(?:\\|u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*)")
_STRING_OR_CONSTANT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|-?Infinity|NaN')
# PostgreSQL refuses an index entry of over 2,704 bytes, and a character takes up to four.
_MAX_INDEXED_CHARACTERS = 600


def text(value: str) -> str:
    if value.isascii() and "\0" not in value:
        return value
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", value)


def indexed_text(value: str) -> str:
    return text(value)[:_MAX_INDEXED_CHARACTERS]


def integer(value: int) -> int | None:
    return value if -(2**63) <= value < 2**63 else None


def money(value: str) -> str | None:
    return value if _DECIMAL.fullmatch(value) else None


def time(value: str) -> str | None:
    moment = parse_time(value)
    return None if moment is None else iso(moment)


def structure(value: Any) -> str:
    return document(json.dumps(value, separators=(",", ":"), default=dict))


def document(source: str) -> str:
    """JSON text that `jsonb` accepts. It is not parsed, and most documents pass untouched."""
    if "Infinity" in source or "NaN" in source:
        source = _STRING_OR_CONSTANT.sub(lambda found: found[1] or "null", source)
    return _ESCAPES.sub(_unescape, source) if "\\u" in source else source


def _unescape(escapes: re.Match[str]) -> str:
    # Every escape is decoded, because a database in SQL_ASCII refuses all those above U+007F.
    return json.dumps(text(json.loads(f'"{escapes[0]}"')), ensure_ascii=False)[1:-1]
