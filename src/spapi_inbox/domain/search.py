"""Text as searches compare it, and the part of it that a work row carries."""

import re
import unicodedata

MAX_SEARCH_BYTES = 400  # keeps a work row under the 1 KB that one write unit pays for
_SEPARATOR = "\x1f"
_UNSTORABLE = re.compile(f"[{_SEPARATOR}\ud800-\udfff]")


def fold(text: str) -> str:
    """Without case, and without the differences between forms of one character."""
    folded = unicodedata.normalize("NFKC", _UNSTORABLE.sub("\ufffd", text)).casefold()
    # Turkish has a dotted capital I and a dotless small one, which casefold keeps apart from "i".
    return folded.replace("i\u0307", "i").replace("\u0131", "i")


def search_text(*fields: str | None) -> str:
    """The folded fields, joined so that no folded search can match across two of them."""
    return _SEPARATOR.join(fold(field) for field in fields if field)
