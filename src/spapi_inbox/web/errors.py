"""Each failure's status and stable code, and a message with no token in it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

from botocore import exceptions as aws

from spapi_inbox.runtime.aws import error_code
from spapi_inbox.runtime.errors import BadInput, CursorExpired, NotFound, Problem, Unavailable

# Amazon's refresh and access tokens, wherever in a request they were put.
_TOKEN = re.compile(r"Atz[ar](\||%7C)[\w%.~+/=-]*", re.IGNORECASE)
_SHORTEST_SECRET = 8  # Hiding a shorter text would only garble the message.
_BUSY = (
    "ProvisionedThroughputExceeded",
    "RequestLimitExceeded",
    "SlowDown",
    "Throttl",
    "TransactionConflict",
)


class TooLarge(BadInput):
    """A request's body is over the limit."""


class Code(StrEnum):
    BAD_REQUEST = "bad_request"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    CURSOR_EXPIRED = "cursor_expired"
    TOO_LARGE = "too_large"
    INTERNAL = "internal"
    UNAVAILABLE = "unavailable"


STATUSES = {
    Code.BAD_REQUEST: HTTPStatus.BAD_REQUEST,
    Code.NOT_FOUND: HTTPStatus.NOT_FOUND,
    Code.REFUSED: HTTPStatus.CONFLICT,
    Code.CURSOR_EXPIRED: HTTPStatus.GONE,
    Code.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    Code.INTERNAL: HTTPStatus.INTERNAL_SERVER_ERROR,
    Code.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass(frozen=True)
class Failure:
    """Programs can rely on `code`. `message` is for people, and may change."""

    code: Code
    message: str


def classify(error: Exception) -> Failure:
    match error:
        case TooLarge():
            return Failure(Code.TOO_LARGE, str(error))
        case CursorExpired():
            return Failure(Code.CURSOR_EXPIRED, str(error))
        case BadInput():
            return Failure(Code.BAD_REQUEST, str(error))
        case NotFound():
            return Failure(Code.NOT_FOUND, str(error))
        case Unavailable():
            return Failure(Code.UNAVAILABLE, str(error))
        case Problem():
            return Failure(Code.REFUSED, str(error))
    if _is_outage(error):
        return Failure(Code.UNAVAILABLE, "AWS is throttling or not answering. Try again.")
    return Failure(Code.INTERNAL, "The request failed. The function's log has the cause.")


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[redacted]")
    return _TOKEN.sub("[redacted]", text)


def _is_outage(error: Exception) -> bool:
    if isinstance(error, aws.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        reasons = error.response.get("CancellationReasons", ())  # of a transaction
        codes = (error_code(error), *(reason.get("Code", "") for reason in reasons))
        return status >= 500 or any(code.startswith(_BUSY) for code in codes)
    return isinstance(error, aws.ConnectionError | aws.HTTPClientError)
