import json
import zlib

import pytest

from spapi_inbox.local.simulator import DATASETS, Issue, Simulator, version_of
from spapi_inbox.runtime.clock import DAY, iso
from tests.simulator.caller import CA, DE, SELLER, US, Caller, StillClock, refusal, skus_in

ALL = ",".join(DATASETS)


@pytest.mark.parametrize("sku", ["a b", "a+b", "a/b", "a#b?c", "100%", "%2F", "a,b", "ランプ"])
def test_a_sku_is_decoded_exactly_once(amazon, caller, sku):
    amazon.create(SELLER, "US", sku)
    assert caller.get(sku).json()["sku"] == sku


def test_both_reads_show_the_truth_and_only_summaries_by_default(amazon, caller):
    truth = amazon.truth(SELLER, "US")["A"]
    assert caller.get("A", includedData=ALL).json() == truth
    assert caller.search_skus("A", includedData=ALL).json()["items"] == [truth]
    assert caller.get("A").json().keys() == {"sku", "summaries"}


def test_an_escaped_comma_still_splits_identifiers(amazon, caller):
    amazon.create(SELLER, "US", "A,RED")
    assert skus_in(caller.search_skus("A,RED")) == {"A"}


def test_a_page_holds_ten_unless_told_otherwise(amazon, caller):
    skus = amazon.seed_catalogue(SELLER, "US", 20)
    assert len(skus_in(caller.search_skus(*skus))) == 10
    assert skus_in(caller.search_skus(*skus, pageSize=20)) == set(skus)


@pytest.mark.parametrize(
    "query",
    [
        {"pageSize": 21},
        {"includedData": "everything"},
        {"identifiers": "A"},
        {"identifiers": ",".join("A" * 21), "identifiersType": "SKU"},
        {"lastUpdatedAfter": "yesterday"},
        {"marketplaceIds": DE},
        {"pageToken": "junk"},
    ],
)
def test_a_bad_parameter_is_invalid_input(caller, query):
    assert refusal(caller.search(**query))[:2] == (400, "InvalidInput")


def test_search_counts_every_match_but_pages_through_a_thousand(amazon, caller):
    amazon.seed_catalogue(SELLER, "US", 1500, updated_at=1_700_000_000)
    assert caller.search().json()["numberOfResults"] == 1502
    assert len(set(caller.walk())) == 1000


@pytest.mark.parametrize("order", ["lastUpdatedDate", "sku", "createdDate"])
def test_date_filters_are_inclusive_in_any_order_and_follow_edits(amazon, caller, clock, order):
    times = []
    for sku in "CDEF":
        clock.sleep(1.0007)
        times.append(iso(amazon.create(SELLER, "US", sku).updated_at))
    window = {"lastUpdatedAfter": times[1], "lastUpdatedBefore": times[2], "sortBy": order}
    assert caller.walk(**window) == ["E", "D"]
    assert caller.walk(**window, sortOrder="ASC") == ["D", "E"]
    amazon.edit(SELLER, "US", "D", price=5)
    assert caller.walk(**window) == ["E"]


def test_a_page_token_serves_one_search_for_one_day(caller, clock):
    token = caller.search(pageSize=1).json()["pagination"]["nextToken"]
    assert skus_in(caller.search(pageSize=1, pageToken=token)) == {"B"}
    assert caller.search(pageSize=2, pageToken=token).status == 400
    clock.sleep(DAY + 1)
    caller.log_in()
    assert caller.search(pageSize=1, pageToken=token).status == 400


def test_search_finds_by_asin_status_and_severity(amazon, caller):
    asin = amazon.listing(SELLER, "US", "A").asin
    assert caller.walk(identifiers=asin, identifiersType="ASIN") == ["A"]
    amazon.edit(SELLER, "US", "B", asin=asin, buyable=False, issues=[Issue()])
    assert caller.walk(identifiers=asin, identifiersType="ASIN") == ["B", "A"]
    assert caller.walk(withStatus="BUYABLE") == ["A"]
    assert caller.walk(withoutStatus="BUYABLE") == caller.walk(withIssueSeverity="ERROR") == ["B"]


def test_search_omits_some_listings_that_a_single_read_finds(amazon, caller):
    amazon.edit(SELLER, "US", "A", has_summary=False)
    amazon.edit(SELLER, "US", "B", searchable=False)
    assert caller.walk() == []
    assert skus_in(caller.search_skus("A", "B")) == set()
    assert caller.get("A").json()["summaries"] == []
    assert caller.get("B").status == 200


def test_two_marketplaces_come_as_one_item(amazon, caller):
    amazon.create(SELLER, "CA", "A")
    (item,) = caller.search_skus("A", marketplaceIds=f"{US},{CA}", includedData=ALL).json()["items"]
    assert [summary["marketplaceId"] for summary in item["summaries"]] == [US, CA]


def test_reads_lag_the_truth_and_never_go_backwards(amazon, caller, clock):
    amazon.lag = 240
    amazon.edit(SELLER, "US", "A", price=1)
    clock.sleep(239)
    assert version_of(amazon.truth(SELLER, "US")["A"]) == 2
    assert version_of(caller.get("A").json()) == 1
    clock.sleep(1)
    assert version_of(caller.search_skus("A").json()["items"][0]) == 2
    amazon.edit(SELLER, "US", "A", price=2)
    amazon.edit(SELLER, "US", "A", price=3, lag=0)
    clock.sleep(240)
    assert version_of(caller.get("A", includedData="attributes").json()) == 4


def test_an_issue_change_leaves_the_date_alone(amazon, caller, clock):
    amazon.stamp_versions = False
    before = amazon.create(SELLER, "US", "C").document()
    clock.sleep(60)
    after = amazon.edit(SELLER, "US", "C", issues=[Issue()]).document()
    assert [name for name in DATASETS if before[name] != after[name]] == ["issues"]
    assert amazon.edit(SELLER, "US", "C", title="New").updated_at == clock.now()


def test_a_deleted_listing_is_gone_until_it_returns(amazon, caller):
    assert caller.walk() == ["A", "B"]
    amazon.delete(SELLER, "US", "A")
    assert refusal(caller.get("A"))[:2] == (404, "NOT_FOUND")
    assert caller.walk() == list(amazon.truth(SELLER, "US")) == ["B"]
    amazon.restore(SELLER, "US", "A")
    assert version_of(caller.get("A").json()) == 3


def test_shuffling_reorders_sets_but_not_bullet_points(amazon, caller):
    amazon.listings.shuffle = True
    amazon.edit(SELLER, "US", "A", issues=[Issue("1"), Issue("2")])
    items = [caller.get("A", includedData=ALL).json() for _ in range(20)]
    orders = {name: len({str(item[name]) for item in items}) for name in DATASETS[:4]}
    assert orders == {"summaries": 2, "attributes": 1, "issues": 2, "offers": 2}


@pytest.mark.parametrize("size", [2_000, 20_000, 450_000])
def test_a_document_has_the_size_asked_for_and_compresses_like_prose(amazon, caller, size):
    text = json.dumps(amazon.create(SELLER, "US", "C", size=size).document()).encode()
    assert len(text) == pytest.approx(size, abs=400)
    assert 2 < len(text) / len(zlib.compress(text)) < 4


def test_a_seed_fixes_every_answer():
    def run(seed):
        amazon = Simulator(clock=StillClock(), seed=seed, shuffle=True)
        caller = Caller(amazon, amazon.add_seller(SELLER))
        amazon.seed_catalogue(SELLER, "US", 5, size=(2_000, 4_000))
        return caller.search(includedData=ALL)

    assert run(1) == run(1) != run(2)
