"""Tokens, quotas, faults and the HTTP server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from spapi_inbox.local.simulator import serve, version_of
from spapi_inbox.runtime.clock import HOUR
from tests.simulator.caller import DE, ITEMS, SELLER, US, Caller, refusal, skus_in

RATE = "x-amzn-RateLimit-Limit"


def test_an_access_token_lasts_an_hour_unless_ended_early(amazon, caller, clock):
    clock.sleep(HOUR)
    assert "access token you provided has expired" in refusal(caller.get("A"))[2]
    caller.log_in()
    assert caller.get("A").status == 200
    amazon.expire_access_tokens()
    assert caller.get("A").status == 403


def test_a_revoked_seller_is_refused_until_it_authorizes_again(amazon, caller):
    amazon.revoke(SELLER)
    assert "revoked" in refusal(caller.get("A"))[2]
    assert caller.log_in().json()["error"] == "invalid_grant"
    amazon.reauthorize(SELLER)
    assert caller.log_in().status == caller.get("A").status == 200


def test_an_expired_secret_is_refused_until_it_is_rotated(amazon, caller):
    amazon.expire_secret()
    assert caller.log_in().status == 200
    assert "LWA secret" in refusal(caller.get("A"))[2]
    secret = amazon.rotate_secret()
    assert caller.log_in().json()["error"] == "invalid_client"
    caller.secret = secret
    assert caller.log_in().status == caller.get("A").status == 200


def test_a_token_opens_one_seller_in_its_region_with_its_role(amazon, caller, application):
    strangers = [
        Caller(amazon, amazon.add_seller("A2OTHER")),
        Caller(amazon, caller.refresh_token, "/eu"),
        application,
    ]
    assert [refusal(each.get("A")) for each in strangers] == [(403, "Unauthorized", "")] * 3
    amazon.set_listing_role(SELLER, False)
    assert refusal(caller.get("A")) == (403, "Unauthorized", "")


def test_without_a_prefix_the_region_follows_from_the_seller(amazon):
    caller = Caller(amazon, amazon.add_seller(SELLER, ["DE"]), prefix="")
    amazon.create(SELLER, "DE", "A")
    assert caller.get("A", marketplaceIds=DE).status == 200


def test_each_operation_has_a_bucket_and_a_429_gives_no_rate(amazon, caller, clock):
    amazon.quotas.enforced = True
    answers = [caller.get("A") for _ in range(6)]
    assert [(a.status, a.headers.get(RATE)) for a in answers] == [(200, "5.0")] * 5 + [(429, None)]
    assert caller.search().status == 200
    clock.sleep(0.2)
    assert [caller.get("A").status for _ in range(2)] == [200, 429]
    assert amazon.calls["getListingsItem", 429] == amazon.count(status=429, seller=SELLER) == 2


@pytest.mark.parametrize(("truthful", "header"), [(True, "0.25"), (False, "5.0")])
def test_a_lower_quota_holds_whatever_the_header_says(amazon, caller, clock, truthful, header):
    amazon.quotas.enforced = True
    amazon.set_quota(SELLER, 0.25, truthful=truthful)
    assert caller.get("A").headers[RATE] == header
    clock.sleep(3)
    assert caller.get("A").status == 429
    clock.sleep(1)
    assert caller.get("A").status == 200


def test_sellers_share_the_quota_of_the_application(amazon, caller):
    amazon.quotas.enforced, amazon.quotas.application_rate = True, 2
    other = Caller(amazon, amazon.add_seller("A2OTHER"))
    assert caller.search().status == caller.search().status == 200
    assert other.call("GET", "/listings/2021-08-01/items/A2OTHER", marketplaceIds=US).status == 429


def test_a_fault_strikes_only_its_calls_and_only_so_often(amazon, caller):
    amazon.inject(503, operation="searchListingsItems", times=2)
    amazon.inject(500, seller="A2OTHER")
    assert caller.get("A").status == 200
    assert [caller.search().status for _ in range(3)] == [503, 503, 200]
    with amazon.inject(500, probability=0.5) as fault:
        assert sum(caller.get("A").status == 500 for _ in range(100)) == fault.hits
    assert 30 < fault.hits < 70
    assert {caller.get("A").status for _ in range(20)} == {200}


def test_a_false_404_hides_a_sku_from_both_reads(amazon, caller):
    amazon.inject("not_found", sku="A")
    assert refusal(caller.get("A"))[:2] == (404, "NOT_FOUND")
    assert skus_in(caller.search_skus("A", "B")) == {"B"}
    amazon.inject("not_found")
    assert (caller.get("B").status, caller.walk()) == (404, [])


def test_a_200_can_be_worthless(amazon, caller):
    for kind in ("not_json", "empty", "other_sku", "other_marketplace"):
        amazon.inject(kind, times=1)
    assert caller.get("A").body.startswith(b"<html>")
    assert caller.get("A").json() == {}
    assert skus_in(caller.search_skus("A")) == {"A-OTHER"}
    assert caller.get("A").json()["summaries"][0]["marketplaceId"] != US


def test_a_good_page_token_can_be_refused_once(amazon, caller):
    amazon.inject("bad_page_token", times=1)
    token = caller.search(pageSize=1).json()["pagination"]["nextToken"]
    assert [caller.search(pageSize=1, pageToken=token).status for _ in range(2)] == [400, 200]


def test_a_misspelt_fault_is_refused(amazon):
    with pytest.raises(ValueError, match="Unknown fault"):
        amazon.inject("time-out")
    with pytest.raises(ValueError, match="Unknown operation"):
        amazon.inject(500, operation="search")


def test_the_hook_runs_while_the_answer_is_in_flight(amazon, caller, clock):
    start, amazon.latency = clock.now(), 0.25
    amazon.after_answer = lambda call, _: amazon.edit(SELLER, "US", call.skus[0], price=1)
    assert version_of(caller.get("A").json()) == 1
    assert amazon.listing(SELLER, "US", "A").version == 2
    assert clock.now() == start + 0.25


def test_a_timeout_raises_in_process(amazon, caller):
    amazon.inject("timeout")
    with pytest.raises(TimeoutError):
        caller.get("A")
    assert amazon.calls["getListingsItem", 0] == 1


def test_http_keeps_connections_alive_and_quotas_exact_under_threads(amazon, caller):
    amazon.quotas.enforced = True
    with serve(amazon) as url, urllib3.connection_from_url(url, maxsize=4) as http:

        def read(_):
            path = f"/na{ITEMS}/A?marketplaceIds={US}"
            return http.request("GET", path, headers=caller.headers).status

        with ThreadPoolExecutor(4) as threads:
            assert sorted(threads.map(read, range(40))) == [200] * 5 + [429] * 35
        assert http.num_connections <= 4


@pytest.mark.parametrize(
    ("kind", "seconds", "error"),
    [
        ("timeout", 0.05, urllib3.exceptions.ReadTimeoutError),
        ("drop", 30, urllib3.exceptions.ProtocolError),
    ],
)
def test_over_http_a_timeout_hangs_and_a_drop_breaks(amazon, caller, kind, seconds, error):
    amazon.inject(kind)
    with serve(amazon) as url, urllib3.connection_from_url(url) as http, pytest.raises(error):
        http.request("GET", f"{ITEMS}/A", headers=caller.headers, timeout=seconds, retries=False)
