"""A listings report is read rightly in every shape that Amazon gives it, or not at all."""

import gzip

import pytest

from spapi_inbox.amazon.documents import DocumentsApi, Unreadable
from spapi_inbox.local.simulator import ReportStyle
from spapi_inbox.local.simulator.wire import Response
from tests.world import SELLER, World

SKUS = ["PLAIN", '"OPENS', '"WRAPPED"', "12345"]
HEADER = b"item-name\titem-description\tlisting-id\tseller-sku\tprice\tquantity\titem-note\n"


def report(title="Stone jug", **style):
    """The API, and the id of a finished report's document."""
    world = World()
    (lane,) = world.add_seller(sweeps=False)
    for sku in SKUS:
        world.amazon.create(SELLER, "US", sku, title=title)
    world.amazon.report_style = ReportStyle(**style)
    handle = world.amazon.handle

    def decoding_like_urllib3(*request):
        reply = handle(*request)
        if reply.headers.get("Content-Encoding") == "gzip":
            return Response(reply.status, reply.headers, gzip.decompress(reply.body))
        return reply

    world.amazon.handle = decoding_like_urllib3
    api = DocumentsApi(world.services.amazon(lane))
    report_id = api.request_listings_report(lane.marketplace_ids[0])
    return api, api.report(report_id)["reportDocumentId"]


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"content_encoding": True},
        {"quoted": True},
        {"newline": "\r"},
        {"newline": "\r\n"},
        {"quoted": True, "newline": "\r"},
        {"locale": "ja_JP"},
    ],
    ids=str,
)
@pytest.mark.parametrize("title", ["Jug", '"Big jug', "Stone\tjug", "A\tb\t1\t2", "A\nb\rc\r\nd"])
def test_every_sku_is_read_whatever_the_shape_and_the_titles(style, title):
    api, document_id = report(title, raw_titles=True, **style)
    assert sorted(api.report_skus(document_id)) == sorted(SKUS)


@pytest.mark.parametrize(
    "row",
    [
        b"Stone\tjug\t\t0101L0\tA\t\t\t\n",
        b"Jug\t\t0101L0\tA\t9.99\t1\tChipped\tlid\n",
        b"Jug\tTwo\n\nlines\t0101L0\tA\t9.99\t1\t\n\n",
        b"Jug\t\t0101L0\tA\n",
    ],
)
def test_a_row_of_another_width_gives_its_own_sku(row):
    api, document_id = report(content=HEADER + row)
    assert api.report_skus(document_id) == ["A"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + b"Jug\t\t0101", "ends before the SKU"),
        (HEADER + b"a\tb\tc\td\te\tf\tg\th\n", "its SKU is unclear"),
        (b'"seller-sku"\t"price"\n"A"\t"1\n"B"\t"2"\n', "expected after"),
    ],
)
def test_a_report_that_cannot_be_read_rightly_is_an_error(content, cause):
    api, document_id = report(content=content)
    with pytest.raises(Unreadable, match=cause):
        api.report_skus(document_id)


def test_a_fatal_report_gives_its_reason_in_one_line():
    api, document_id = report(status="FATAL", reason="This store has\nno catalogue.")
    assert api.report_failure(document_id) == "This store has no catalogue."


def test_a_sku_in_the_first_column_is_not_moved_by_later_tabs():
    api, document_id = report(content=b"seller-sku\titem-name\nA\tStone\tjug\n")
    assert api.report_skus(document_id) == ["A"]
