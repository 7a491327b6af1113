"""Amazon's own examples, the sample events and the documented table, against the parser."""

import json
import os
from pathlib import Path

import pytest

from spapi_inbox.notifications.parse import parse
from spapi_inbox.notifications.types import TYPES, Effect
from tests.notifications.messages import every_form

ROOT = Path(__file__).parents[2]
# By schema file: the action, and which of seller, SKU, ASIN, marketplace and reference it names.
AMAZONS_EXAMPLES = {
    "AnyOfferChangedNotification": "note seller asin marketplace",
    "BrandedItemContentChangeNotification": "read asin marketplace",
    "DataKioskQueryProcessingFinishedNotification": "note seller",
    "DetailPageTrafficEventNotification": "note seller asin marketplace",
    "FBAOutboundShipmentStatusNotification": "note seller",
    "FeePromotionNotification": "note seller marketplace",
    "FeedProcessingFinishedNotification": "read seller reference",
    "FulfillmentOrderStatusNotification": "note seller sku",
    "ItemInventoryEventChangeNotification": "note seller asin marketplace",
    "ItemProductTypeChangeNotification": "read asin marketplace",
    "ItemSalesEventChangeNotification": "note seller asin marketplace",
    "ListingsItemIssuesChangeNotification": "hold seller sku asin marketplace",
    "ListingsItemIssuesChangeNotification_2023-12-13": "read seller sku asin marketplace",
    "ListingsItemMfnQuantityChange": "read seller sku",
    "ListingsItemStatusChangeNotification": "read seller sku asin marketplace",
    "OrderChangeNotification": "note seller sku marketplace",
    "PricingHealthNotification": "note seller asin marketplace",
    "ProductTypeDefinitionsChangeNotification": "note seller marketplace",
    "ReportProcessingFinishedNotification": "note seller reference",
    "ShipmentTrackingMilestoneChangedNotification": "note",
    "TransactionUpdateNotification": "note seller marketplace",
}


def summary(parsed):
    named = {
        "seller": parsed.seller_id,
        "sku": parsed.skus,
        "asin": parsed.asins,
        "marketplace": parsed.marketplace_ids,
        "reference": parsed.reference,
    }
    return " ".join([parsed.action, *(key for key, value in named.items() if value)])


@pytest.mark.skipif(
    not os.environ.get("SP_API_MODELS"),
    reason="Set SP_API_MODELS to a checkout of amzn/selling-partner-api-models.",
)
@pytest.mark.parametrize(("schema", "expected"), AMAZONS_EXAMPLES.items())
def test_amazons_examples_read_the_same_on_both_channels_in_any_casing(schema, expected):
    path = Path(os.environ["SP_API_MODELS"], "schemas/notifications", f"{schema}.json")
    for example in json.loads(path.read_bytes())["examples"]:
        parsed = [parse(text) for text in every_form(example)]
        assert parsed[0].type in TYPES
        assert len({(each.identity, each.content_digest) for each in parsed}) == 1
        # The second feed and report examples are a vendor group's, which has no seller.
        is_vendor = '"amzn1.vg.' in parsed[0].text
        wanted = expected.replace(" seller", "") if is_vendor else expected
        assert {summary(each) for each in parsed} == {wanted}


@pytest.mark.parametrize(
    "name", [name for name, kind in TYPES.items() if kind.effect not in (Effect.NOTE, Effect.HOLD)]
)
def test_each_routed_type_has_a_sample_event_that_is_routed(name):
    path = ROOT / "events" / f"ingest-{name.lower().replace('_', '-')}.json"
    (record,) = json.loads(path.read_bytes())["Records"]
    parsed = parse(record["body"])
    assert (parsed.type, parsed.channel, parsed.problem) == (name, TYPES[name].channel, None)
    assert parsed.skus or parsed.asins or parsed.reference


def test_the_documented_table_is_the_table_of_types():
    page = (ROOT / "docs/notifications.md").read_text(encoding="utf-8")
    section = page.split("## Types")[1].split("\n## ")[0]
    assert [line for line in section.splitlines() if line.startswith("| `")] == [
        f"| `{name}` | {kind.channel} | {kind.version or '-'} | {kind.effect} |"
        f" {kind.family or '-'} | {'on' if kind.default else 'off'} |"
        f" {', '.join(kind.filters) or '-'} |"
        for name, kind in TYPES.items()
    ]
