"""Feeds that have finished, and their processing reports."""

from collections.abc import Mapping, Sequence

from spapi_inbox.local.simulator.documents import Issue
from spapi_inbox.local.simulator.downloads import Downloads
from spapi_inbox.local.simulator.wire import Call, Json, Response, answer, not_found
from spapi_inbox.runtime.clock import iso

LISTINGS_FEED = "JSON_LISTINGS_FEED"
_FLAT_RESULT = b"Feed Processing Summary:\n\tNumber of records processed\t\t1\n"


class Feeds:
    def __init__(self, downloads: Downloads) -> None:
        self._downloads = downloads
        self._feeds: dict[tuple[str, str], Json] = {}  # By seller and feed id.

    def finish(
        self,
        seller_id: str,
        marketplace_id: str,
        now: float,
        *,
        feed_type: str,
        status: str,
        accepted: Sequence[str],
        issues: Mapping[str | None, Issue],
        content: bytes | None,
        compress: bool,
    ) -> Json:
        feed_id = str(50_001 + len(self._feeds))
        feed = self._feeds[seller_id, feed_id] = {
            "feedId": feed_id,
            "feedType": feed_type,
            "marketplaceIds": [marketplace_id],
            "processingStatus": status,
            "createdTime": iso(now),
            "processingStartTime": iso(now),
            "processingEndTime": iso(now),
        }
        # A FATAL feed may or may not have a result that says why.
        if status == "DONE" or (status == "FATAL" and (issues or content is not None)):
            result, content_type = _FLAT_RESULT, "text/plain; charset=UTF-8"
            if feed_type == LISTINGS_FEED:
                result = answer(_processing_report(seller_id, feed_id, accepted, issues)).body
                content_type = "application/json; charset=UTF-8"
            feed["resultFeedDocumentId"] = self._downloads.store(
                seller_id, result if content is None else content, content_type, compress=compress
            )
        return feed

    def get(self, call: Call) -> Response:
        feed = self._feeds.get((call.seller_id, call.path["feedId"]))
        if feed is None or feed["marketplaceIds"][0] not in call.marketplace_ids:
            raise not_found("The feed")
        return answer(feed)


def _processing_report(
    seller_id: str, feed_id: str, accepted: Sequence[str], issues: Mapping[str | None, Issue]
) -> Json:
    """SKUs accepted without an issue are counted but, as at Amazon, not named."""
    skus = dict.fromkeys([*accepted, *(sku for sku in issues if sku is not None)])
    message_ids = {sku: number for number, sku in enumerate(skus, 1)}
    severities = [issue.severity for issue in issues.values()]
    rejected = sum(sku in issues and issues[sku].severity == "ERROR" for sku in skus)
    return {
        "header": {"sellerId": seller_id, "version": "2.0", "feedId": feed_id},
        "issues": [
            ({} if sku is None else {"messageId": message_ids[sku], "sku": sku})
            | {"code": issue.code, "severity": issue.severity, "message": issue.message}
            for sku, issue in issues.items()
        ],
        "summary": {
            "errors": severities.count("ERROR"),
            "warnings": severities.count("WARNING"),
            "messagesProcessed": len(skus),
            "messagesAccepted": len(skus) - rejected,
            "messagesInvalid": rejected,
        },
    }
