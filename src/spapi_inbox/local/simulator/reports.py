"""The all-listings report, in the many shapes that Amazon delivers it."""

import codecs
import csv
import heapq
import io
import json
from dataclasses import dataclass

from spapi_inbox.local.simulator.catalogue import Catalogues
from spapi_inbox.local.simulator.documents import Listing
from spapi_inbox.local.simulator.downloads import Downloads
from spapi_inbox.local.simulator.wire import Call, Json, Response, answer, invalid, not_found
from spapi_inbox.runtime.clock import iso

ALL_LISTINGS = "GET_MERCHANT_LISTINGS_ALL_DATA"

# Each locale's columns, as field=heading. Japan's differ in number and in order.
_COLUMNS = {
    "en_US": "title=item-name blank=item-description id=listing-id sku=seller-sku price=price "
    "quantity=quantity opened=open-date asin=asin1 channel=fulfillment-channel status=status",
    "de_DE": "title=Artikelbezeichnung blank=Artikelbeschreibung id=Angebotsnummer "
    "sku=Händler-SKU price=Preis quantity=Menge opened=Erstellungsdatum asin=ASIN1 "
    "channel=Versender status=Status",
    "ja_JP": "title=商品名 id=出品ID sku=出品者SKU price=価格 quantity=数量 opened=出品日 "
    "asin=商品ID status=ステータス",
}
_GARBAGE = b"\x00\x9d\xff\xfe<html>Something went wrong</html>\x81\x00"


@dataclass(frozen=True)
class ReportStyle:
    """How reports requested from now on come out. Set it as `simulator.report_style`."""

    delay: float = 0  # Seconds until a report is finished.
    status: str = "DONE"  # Or CANCELLED or FATAL, which come without a report.
    reason: str | None = None  # Why it is FATAL, given in a document of its own.
    charset: str = "UTF-8"  # Such as Cp1252 or Shift_JIS. What it can't spell becomes "?".
    declare_charset: bool = True  # In the download's Content-Type.
    bom: bool = True  # Only ever with UTF-8.
    locale: str = "en_US"  # Or de_DE or ja_JP. Like a cached copy, it ignores reportOptions.
    gzip: bool = True
    content_encoding: bool = False  # The download says `Content-Encoding: gzip` too.
    newline: str = "\n"
    quoted: bool = False  # Every cell, as in CSV.
    raw_titles: bool = False  # Tabs and line breaks in titles are left in.
    empty: bool = False  # The heading and no rows.
    garbage: bool = False  # Bytes that are no report.
    content: bytes | None = None  # Exactly these bytes.


class Reports:
    def __init__(self, catalogues: Catalogues, downloads: Downloads) -> None:
        self._catalogues = catalogues
        self._downloads = downloads
        self._reports: dict[tuple[str, str], Json] = {}  # By seller and report id.
        self._running: list[tuple[float, str, str, ReportStyle]] = []

    def create(self, call: Call, style: ReportStyle) -> Response:
        body = call.json(reportType=str, marketplaceIds=list)
        call.check_marketplaces(body["marketplaceIds"])
        if body["reportType"] != ALL_LISTINGS:
            raise invalid(f"The simulator makes only {ALL_LISTINGS} reports.")
        report_id = str(70_001 + len(self._reports))
        self._reports[call.seller_id, report_id] = {
            "reportId": report_id,
            "reportType": ALL_LISTINGS,
            "marketplaceIds": body["marketplaceIds"],
            "processingStatus": "IN_PROGRESS",
            "createdTime": iso(call.now),
            "processingStartTime": iso(call.now),
        }
        heapq.heappush(self._running, (call.now + style.delay, report_id, call.seller_id, style))
        return answer({"reportId": report_id}, 202)

    def get(self, call: Call) -> Response:
        report = self._reports.get((call.seller_id, call.path["reportId"]))
        if report is None or report["marketplaceIds"][0] not in call.marketplace_ids:
            raise not_found("The report")
        return answer(report)

    def finish_due(self, now: float) -> list[tuple[str, Json]]:
        """Finish the reports whose time has come. Returns each with its seller."""
        finished = []
        while self._running and self._running[0][0] <= now:
            due, report_id, seller_id, style = heapq.heappop(self._running)
            report = self._reports[seller_id, report_id]
            report |= {"processingStatus": style.status, "processingEndTime": iso(due)}
            if style.status == "DONE":
                # Amazon reports on the first marketplace only, however many were asked for.
                listings = self._catalogues[seller_id, report["marketplaceIds"][0]].current()
                charset = f"; charset={style.charset}" if style.declare_charset else ""
                report["reportDocumentId"] = self._downloads.store(
                    seller_id,
                    _write(listings, style),
                    f"text/plain{charset}",
                    compress=style.gzip,
                    encoded=style.content_encoding,
                )
            elif style.reason:
                details = json.dumps({"errorDetails": style.reason}).encode()
                report["reportDocumentId"] = self._downloads.store(
                    seller_id, details, "application/json", compress=style.gzip
                )
            finished.append((seller_id, report))
        return finished


def _write(listings: list[Listing], style: ReportStyle) -> bytes:
    if style.content is not None:
        return style.content
    if style.garbage:
        return _GARBAGE
    columns = dict(column.split("=") for column in _COLUMNS[style.locale].split())
    shown = [each for each in listings if each.in_report and not style.empty]
    rows = [columns, *(_row(each, style) for each in shown)]
    text = _table([[row[name] for name in columns] for row in rows], style)
    marked = style.bom and codecs.lookup(style.charset).name == "utf-8"
    return text.encode("utf-8-sig" if marked else style.charset, errors="replace")


def _table(rows: list[list[str]], style: ReportStyle) -> str:
    if not style.quoted:  # Nothing is escaped either, which no CSV writer allows.
        return "".join("\t".join(row) + style.newline for row in rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator=style.newline)
    writer.writerows(rows)
    return text.getvalue()


def _row(listing: Listing, style: ReportStyle) -> dict[str, str]:
    return {
        "title": listing.title if style.raw_titles else " ".join(listing.title.split()),
        "blank": "",
        "id": f"L{listing.asin}",
        "sku": listing.sku,
        "price": listing.amount,
        "quantity": str(listing.quantity),
        "opened": iso(listing.created_at),
        "asin": listing.asin if listing.has_summary else "",
        "channel": listing.channel,
        "status": "Active" if listing.buyable else "Inactive",
    }
