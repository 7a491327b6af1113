"""HTTP, behind the one signature that the simulator also has."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import urllib3

from spapi_inbox.amazon.errors import NoUsableAnswer

TIMEOUT = urllib3.Timeout(connect=3, read=8)
CONNECTIONS = 24


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers.items() if key.lower() == name), "")

    def json(self) -> Any:
        """The body's value, or None if it isn't JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


# (method, url, headers, body). Raises OSError if no response comes.
Transport = Callable[[str, str, dict[str, str], bytes], Response]


def pooled_transport() -> Transport:
    # A kept-alive connection may have died while the function was frozen, so a read gets a second
    # try. Redirects are never followed: they would carry the access token elsewhere.
    retries = urllib3.Retry(1, redirect=False, respect_retry_after_header=False)
    pool = urllib3.PoolManager(maxsize=CONNECTIONS, timeout=TIMEOUT, retries=retries)

    def transport(method: str, url: str, headers: dict[str, str], body: bytes) -> Response:
        try:
            reply = pool.request(method, url, headers=headers, body=body or None, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            # Its message quotes the URL, which may be presigned.
            raise OSError(type(getattr(error, "reason", None) or error).__name__) from None
        return Response(reply.status, reply.headers, reply.data)

    return transport


def send(
    transport: Transport, what: str, method: str, url: str, headers: dict[str, str], body: bytes
) -> Response:
    try:
        reply = transport(method, url, headers, body)
    except OSError as error:
        raise NoUsableAnswer(f"{what} got no answer ({error or type(error).__name__})") from None
    return Response(reply.status, reply.headers, reply.body)
