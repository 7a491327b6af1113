"""Feeds and reports."""

import gzip
import json

import pytest

from spapi_inbox.local.simulator import Issue, ReportStyle
from tests.simulator.caller import SELLER


def download_report(amazon, caller, **style):
    amazon.report_style = ReportStyle(**style)
    link = caller.link("reports", caller.request_report()()["reportDocumentId"])
    response = amazon.handle("GET", link["url"])
    unpack = gzip.decompress if link.get("compressionAlgorithm") == "GZIP" else bytes
    return response.headers["Content-Type"], unpack(response.body)


@pytest.mark.parametrize(
    ("charset", "locale", "column"),
    [
        ("UTF-8", "en_US", "seller-sku"),
        ("Cp1252", "de_DE", "Händler-SKU"),
        ("Shift_JIS", "ja_JP", "出品者SKU"),
    ],
)
def test_a_report_comes_in_its_declared_charset(amazon, caller, charset, locale, column):
    amazon.create(SELLER, "US", "UNREPORTED", in_report=False)
    content_type, content = download_report(amazon, caller, charset=charset, locale=locale)
    heading, *rows = [line.split("\t") for line in content.decode(charset).splitlines()]
    assert content_type.endswith(f"charset={charset}")
    assert content.startswith(b"\xef\xbb\xbf") == (charset == "UTF-8")
    assert [row[heading.index(column)] for row in rows] == ["A", "B"]


def test_a_report_can_be_empty_or_garbage(amazon, caller):
    assert download_report(amazon, caller, empty=True, gzip=False)[1].count(b"\n") == 1
    assert b"\t" not in download_report(amazon, caller, garbage=True)[1]


@pytest.mark.parametrize("status", ["DONE", "CANCELLED", "FATAL"])
def test_a_report_finishes_late_and_is_announced_once(amazon, caller, clock, status):
    sent = []
    amazon.sink, amazon.report_style = sent.append, ReportStyle(delay=60, status=status)
    amazon.subscribe(SELLER, "REPORT_PROCESSING_FINISHED")
    report = caller.request_report()
    assert (report()["processingStatus"], sent) == ("IN_PROGRESS", [])
    clock.sleep(60)
    amazon.tick()
    assert sent[0]["payload"]["reportProcessingFinishedNotification"]["processingStatus"] == status
    assert ("reportDocumentId" in report()) == (status == "DONE")
    assert len(sent) == 1


def test_a_feed_result_names_only_skus_with_issues_and_its_link_expires(amazon, caller, clock):
    message = amazon.finish_feed(SELLER, "US", accepted=["A"], issues={"B": Issue()})
    finished = message["payload"]["feedProcessingFinishedNotification"]
    url = caller.link("feeds", finished["resultFeedDocumentId"])["url"]
    result = json.loads(gzip.decompress(amazon.handle("GET", url).body))
    assert [issue["sku"] for issue in result["issues"]] == ["B"]
    assert (result["summary"]["messagesAccepted"], result["summary"]["messagesInvalid"]) == (1, 1)
    clock.sleep(301)
    assert amazon.handle("GET", url).status == 403


@pytest.mark.parametrize("status", ["CANCELLED", "FATAL"])
def test_a_failed_feed_may_have_no_result(amazon, caller, status):
    (finished,) = amazon.finish_feed(SELLER, "US", status=status)["payload"].values()
    feed = caller.call("GET", f"/feeds/2021-06-30/feeds/{finished['feedId']}").json()
    assert feed["processingStatus"] == status
    assert "resultFeedDocumentId" not in feed
