"""The Feeds and Reports APIs, and the two documents that we read from them."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from typing import Any

from spapi_inbox.amazon.client import Client, segment
from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.amazon.pacer import Operation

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
        """The SKUs of an all-listings report. It is tab-separated and has no quoting."""
        path = f"/reports/2021-06-30/documents/{segment(document_id)}"
        with self._open(GET_REPORT_DOCUMENT, path, "listings report") as text:
            rows = (line.rstrip("\r\n").split("\t") for line in text)
            column = _sku_column(next(rows, []))
            skus = list(dict.fromkeys(r[column] for r in rows if len(r) > column and r[column]))
            # A stray byte in a title does no harm. In a SKU it means that the charset is wrong.
            if any("\N{REPLACEMENT CHARACTER}" in sku for sku in skus):
                raise ValueError("a SKU has bytes from outside that charset")
            return skus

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
        charset = content_type.get_content_charset("utf-8")
        try:
            stream: Any = io.BytesIO(response.body)
            if document.get("compressionAlgorithm") == "GZIP":
                stream = gzip.GzipFile(fileobj=stream)
            if stream.read(3) == codecs.BOM_UTF8:  # Amazon's own mark outranks the header
                charset = "utf-8"
            else:
                stream.seek(0)
            yield io.TextIOWrapper(stream, CHARSETS.get(charset, charset), "replace", "\n")
        except (ValueError, LookupError, OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"The {what} can't be read as {charset} text: {error}") from None


def _sku_column(header: list[str]) -> int:
    """Headers are localised (seller-sku, Händler-SKU, 出品者SKU), but each has the word SKU."""
    names = [name.strip().lower() for name in header]
    if "seller-sku" in names:
        return names.index("seller-sku")
    candidates = {name for name in names if "sku" in name and "fnsku" not in name}
    if len(candidates) != 1:
        seen = ", ".join(header)[:100] or "nothing"
        raise Unreadable(f"The listings report has no single SKU column. Its header has: {seen}")
    return names.index(candidates.pop())


def _text(operation: Operation, answer: dict[str, Any], name: str) -> str:
    if isinstance(value := answer.get(name), str) and value:
        return value
    raise CallFailed(f"{operation.name} answered with no {name}")
