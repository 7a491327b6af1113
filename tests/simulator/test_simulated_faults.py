"""Answers that are well formed and false, and marketplaces that refuse."""

import pytest

from spapi_inbox.local.simulator import version_of
from tests.simulator.caller import CA, SELLER, skus_in


def test_a_stale_answer_is_the_previous_version_with_its_own_date(amazon, caller):
    first = caller.get("A").json()
    amazon.edit(SELLER, "US", "A", buyable=False)
    amazon.inject("stale", times=2)

    assert caller.get("A").json() == first
    assert first in caller.search_skus("A", "B").json()["items"]
    assert version_of(caller.get("A").json()) == 2


def test_a_stale_answer_revives_a_deleted_listing_and_invents_none(amazon, caller):
    amazon.delete(SELLER, "US", "A")
    amazon.inject("stale")

    assert version_of(caller.get("A").json()) == 1
    assert skus_in(caller.search_skus("A", "NEVER")) == {"A"}
    assert caller.get("NEVER").status == 404


@pytest.mark.parametrize(("kind", "summaries"), [("partial", 1), ("no_summary", 0)])
def test_a_partial_answer_has_no_dataset_but_summaries(amazon, caller, kind, summaries):
    amazon.inject(kind)
    item = caller.get("A", includedData="summaries,offers").json()

    assert item.keys() == {"sku", "summaries"}
    assert len(item["summaries"]) == summaries


def test_a_fault_can_strike_one_marketplace(amazon, caller):
    amazon.inject(403, marketplace="CA")

    assert caller.search(marketplaceIds=CA).status == 403
    assert caller.search().status == 200


def test_a_closed_marketplace_answers_400_and_reopens_with_its_listings(amazon, caller):
    amazon.close_marketplace(SELLER, "US")
    assert caller.get("A").status == 400
    assert caller.search(marketplaceIds=CA).status == 200

    amazon.reopen_marketplace(SELLER, "US")
    assert skus_in(caller.search()) == {"A", "B"}


def test_a_false_sku_is_never_one_that_was_asked_for(amazon, caller):
    amazon.inject("other_sku")
    assert skus_in(caller.search_skus("A", "A-OTHER")) == {"A-OTHER-OTHER"}


def test_a_fault_for_one_sku_leaves_the_stock_of_the_others(amazon, caller):
    amazon.seed_stock(SELLER, "CA", ["A", "B"])
    amazon.inject("not_found", operation="getInventorySummaries", sku="A")
    query = {"granularityType": "Marketplace", "granularityId": CA, "marketplaceIds": CA}
    found = caller.call("GET", "/fba/inventory/v1/summaries", sellerSkus="A,B", **query).json()
    assert [each["sellerSku"] for each in found["payload"]["inventorySummaries"]] == ["B"]
