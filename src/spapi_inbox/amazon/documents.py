"""The Feeds and Reports APIs, and the two documents that we read from them."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from email.message import Message
from typing import Any

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed, NoUsableAnswer
from spapi_inbox.amazon.listings_report import read_skus
from spapi_inbox.domain.quota import Operation

GET_FEED = Operation("getFeed", 2, 15)
GET_FEED_DOCUMENT = Operation("getFeedDocument", 0.0222, 10)
CREATE_REPORT = Operation("createReport", 0.0167, 15)
GET_REPORT = Operation("getReport", 2, 15)
GET_REPORT_DOCUMENT = Operation("getReportDocument", 0.0167, 15)

LISTINGS_FEED = "JSON_LISTINGS_FEED"
LISTINGS_REPORT = "GET_MERCHANT_LISTINGS_ALL_DATA"
UNFINISHED = ("IN_QUEUE", "IN_PROGRESS")
# Java's names for charsets that Python knows by others. Amazon's Shift_JIS is the Windows one.
CHARSETS = {"windows-31j": "cp932", "shift_jis": "cp932"}
GZIP_MAGIC = b"\x1f\x8b"
MAX_REASON_LENGTH = 150


class Unreadable(CallFailed):
    """The document came whole and makes no sense. Fetching it again would waste quota."""


class DocumentsApi:
    def __init__(self, client: Client) -> None:
        self._client = client

    def feed(self, feed_id: str) -> dict[str, Any]:
        return self._status(GET_FEED, f"/feeds/2021-06-30/feeds/{segment(feed_id)}")

    def feed_result(self, document_id: str) -> dict[str, Any]:
        path = f"/feeds/2021-06-30/documents/{segment(document_id)}"
        with self._open(GET_FEED_DOCUMENT, path, "feed result") as text:
            result = json.load(text)
        if not isinstance(result, dict):
            raise Unreadable("The feed result is not a JSON object")
        return result

    def request_listings_report(self, marketplace_id: str) -> str:
        request = {
            "reportType": LISTINGS_REPORT,
            "marketplaceIds": [marketplace_id],
            "reportOptions": {"preferredReportDocumentLocale": "en_US"},
        }
        answer = self._client.call(
            CREATE_REPORT, "POST", "/reports/2021-06-30/reports", None, request
        )
        return _text(CREATE_REPORT, answer, "reportId")

    def report(self, report_id: str) -> dict[str, Any]:
        return self._status(GET_REPORT, f"/reports/2021-06-30/reports/{segment(report_id)}")

    def report_skus(self, document_id: str) -> list[str]:
        with self._open_report(document_id, "listings report") as text:
            return read_skus(text)

    def report_failure(self, document_id: str) -> str:
        """The reason in a FATAL report's document, as one short line."""
        with self._open_report(document_id, "report's failure") as text:
            reason = text.read()
        with suppress(ValueError, LookupError, TypeError):  # it can be plain text too
            reason = str(json.loads(reason)["errorDetails"])
        return " ".join(reason.split())[:MAX_REASON_LENGTH]

    def _open_report(self, document_id: str, what: str) -> AbstractContextManager[io.TextIOWrapper]:
        path = f"/reports/2021-06-30/documents/{segment(document_id)}"
        return self._open(GET_REPORT_DOCUMENT, path, what)

    def _status(self, operation: Operation, path: str) -> dict[str, Any]:
        answer = self._client.call(operation, "GET", path)
        _text(operation, answer, "processingStatus")
        return answer

    @contextmanager
    def _open(self, operation: Operation, path: str, what: str) -> Iterator[io.TextIOWrapper]:
        """A document as text, unzipped as it is read."""
        document = self._client.call(operation, "GET", path)
        response = self._client.download(_text(operation, document, "url"))
        content_type = Message()
        content_type["content-type"] = response.header("content-type")
        if content_type.get_content_type() == "text/html":  # from a proxy, so worth another try
            raise NoUsableAnswer(f"The download of the {what} answered with a web page")
        charset = content_type.get_content_charset("utf-8")
        try:
            stream: Any = io.BytesIO(response.body)
            # `compressionAlgorithm` can't tell: HTTP has already unzipped a download that came
            # with `Content-Encoding: gzip`.
            if response.body.startswith(GZIP_MAGIC):
                stream = gzip.GzipFile(fileobj=stream)
            head = stream.read(io.DEFAULT_BUFFER_SIZE)
            stream.seek(0)
            if head.startswith(codecs.BOM_UTF8):  # a byte order mark overrides the header
                charset = "utf-8-sig"
            yield io.TextIOWrapper(
                stream, CHARSETS.get(charset, charset), "replace", _newline(head)
            )
        except (ValueError, LookupError, OSError, EOFError, zlib.error, csv.Error) as error:
            raise Unreadable(f"The {what} can't be read as {charset} text: {error}") from None


def _newline(head: bytes) -> str:
    """Lines end as the first one does. A lone CR anywhere else is part of a seller's text."""
    first = re.search(rb"\r?\n|\r", head)
    return "\r" if first and first[0] == b"\r" else "\n"


def _text(operation: Operation, answer: dict[str, Any], name: str) -> str:
    if isinstance(value := answer.get(name), str) and value:
        return value
    raise NoUsableAnswer(f"{operation.name} answered with no {name}")
