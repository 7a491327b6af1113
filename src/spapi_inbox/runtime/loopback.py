"""Whether a URL stays on this machine."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    """Parsers disagree on the host of a URL with a user, a query or a fragment, so none passes."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        return (
            parts.scheme in ("http", "https")
            and parts.port != 0
            and url.isprintable()
            and not set(url) & set("@?#\\ ")
            and (host == "localhost" or ipaddress.ip_address(host).is_loopback)
        )
    except ValueError:
        return False
