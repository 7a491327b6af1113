"""One spelling for Amazon's keys, with secrets and the buyer's postal code taken out.

Normalising twice gives what normalising once gave, so a stored notification can be read again.
"""

import re
from functools import lru_cache
from typing import Any, Literal

from spapi_inbox.notifications.types import TYPES

MAX_DEPTH = 64
REDACTED = "[redacted]"

_MAX_NAME_LENGTH = 100  # A longer key is data, and stays out of the cache of names.
_FIXED_NAMES = (
    "notificationVersion notificationType payloadVersion eventTime payload notificationMetadata"
    " applicationId subscriptionId publishTime notificationId fnsku id url upc ean gtin isbn"
)
_PATHS = [
    path
    for kind in TYPES.values()
    for path in (kind.wrapper, *kind.seller, kind.sku, kind.asin, kind.marketplace, kind.reference)
    if path
]
# Every key that routing looks up, so that it is found however it was cased.
_KNOWN = {name.lower(): name for name in _FIXED_NAMES.split() + ".".join(_PATHS).split(".")}
_ACRONYM_TAIL = re.compile(r"(?<=[A-Z])(?:2B|[A-Z]+s?(?![a-z]))")
_SECRET_KEYS = ("clientsecret", "refreshtoken", "accesstoken")
# A Login with Amazon secret or token by its prefix, or JSON inside a string that names one.
_SECRET_TEXT = re.compile(
    r"amzn1\.oa2-cs\.|Atz[ar]\|[\w-]{20}"
    r"|(?i:(?:client[_-]?secret|(?:refresh|access)[_-]?token)\\*[\"']\s*:)"
)

_Treatment = Literal["keep", "drop", "redact", "redact_unless_object"]


class TooDeep(Exception):
    """Objects and arrays nest beyond MAX_DEPTH."""


def normalise(value: Any, depth: int = 1) -> Any:
    """A copy of decoded JSON. Raises TooDeep."""
    if isinstance(value, str):
        return REDACTED if _holds_secret(value) else value
    if not isinstance(value, dict | list):
        return value
    if depth > MAX_DEPTH:
        raise TooDeep
    if isinstance(value, list):
        return [normalise(item, depth + 1) for item in value]

    members = []
    for key, item in value.items():
        name, treatment = _remembered_rule(key) if len(key) <= _MAX_NAME_LENGTH else _rule(key)
        if treatment == "keep" or (treatment == "redact_unless_object" and isinstance(item, dict)):
            members.append((key, name, normalise(item, depth + 1)))
        elif treatment != "drop":
            members.append((key, name, REDACTED))
    renamed = {name: item for _, name, item in members}
    return renamed if len(renamed) == len(members) else _keep_colliding(members)


def redact_all_but_dates(value: Any, key: str = "") -> Any:
    """For a payload that exists to carry a secret, under whatever key Amazon chooses."""
    if isinstance(value, dict):
        return {name: redact_all_but_dates(item, name) for name, item in value.items()}
    return value if key.lower().endswith(("clientid", "expirytime")) else REDACTED


def camel_case(key: str) -> str:
    """`SellerSKU` is `sellerSku`. Keys that are data (`item_name`, `B00EXAMPLE`) are unchanged."""
    if not (key.isascii() and key.isalnum()):
        return key
    if known := _KNOWN.get(key.lower()):
        return known
    if key.isupper() or not key[0].isalpha():
        return key
    name = _ACRONYM_TAIL.sub(lambda tail: tail[0].lower(), key)
    return name[0].lower() + name[1:]


def _holds_secret(text: str) -> bool:
    # A substring test rules out nearly every string, and is far cheaper than the pattern.
    suspect = "oa2-cs" in text or "|" in text or '"' in text or "'" in text
    return suspect and _SECRET_TEXT.search(text) is not None


def _rule(key: str) -> tuple[str, _Treatment]:
    letters = re.sub(r"[\W_]", "", key).lower()
    if letters == "destinationpostalcode" or _holds_secret(key):
        return key, "drop"
    if letters.endswith(_SECRET_KEYS):
        return camel_case(key), "redact"
    return camel_case(key), "redact_unless_object" if letters.endswith("secret") else "keep"


_remembered_rule = lru_cache(maxsize=4096)(_rule)


def _keep_colliding(members: list[tuple[str, str, Any]]) -> dict[str, Any]:
    """If keys normalise to one name, one gets it (whatever their order) and the rest are kept."""
    kept: dict[str, Any] = {}
    for key, name, item in sorted(members, key=lambda member: (member[0] != member[1], member[0])):
        kept[key if name in kept else name] = item
    return dict(sorted(kept.items()))
