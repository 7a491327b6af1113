"""Each failure has a stable code, the right status and its cause, and never a token."""

import logging

import pytest
from botocore.exceptions import EndpointConnectionError

from spapi_inbox.runtime.telemetry import log
from tests.api.shop import imported
from tests.api.test_changes import heartbeats
from tests.web.client import Client
from tests.world import SELLER, World
from tests.world.dynamodb import aws_error

TOKEN, CODE = "Atzr|IwEBIsecret-secret_secret", "ANsecretSECRETsecret"


@pytest.fixture(scope="module")
def shop():
    world = World()
    imported(world, 3)
    return Client(world)


@pytest.mark.parametrize(
    ("path", "query", "cause"),
    [
        ("/v1/listings", "after=nonsense", "cursor"),
        ("/v1/listings", "after=%C3%A9", "cursor"),
        ("/v1/listings/count", "after=nonsense", "cursor"),
        ("/v1/listings/history", "sku=SKU-000000&after=nonsense", "cursor"),
        ("/v1/changes", "after=nonsense", "cursor"),
        ("/v1/changes", "after=%C3%A9", "cursor"),
        ("/v1/feeds", "after=nonsense", "cursor"),
        ("/v1/listings", "state=sleeping", "Unknown state 'sleeping'"),
        ("/v1/listings", "marketplace=Atlantis", "Atlantis"),
        ("/v1/listings", "problems=perhaps", "problems:"),
        ("/v1/listings", "limit=0", "limit:"),
        ("/v1/listings", "limit=501", "limit:"),
        ("/v1/listings", "limit=many", "limit:"),
        ("/v1/listings", "limit=1&limit=2", "limit: give it only once"),
        ("/v1/listings", "serach=a", "no parameter 'serach'. This route takes: after, limit,"),
        ("/v1/listings", "search=%ED%A0%80", "UTF-8"),
        ("/v1/listings", "sku=", "not a SKU"),
        ("/v1/listings", "sku=" + "x" * 3000, "not a SKU"),
        ("/v1/listings", "search=" + "x" * 9000, "query is too long"),
        ("/v1/listings/record", "", "sku: Field required"),
        ("/v1/feeds/" + "1" * 3000, "", "feed"),
        ("/v1/feeds", "state=sleeping", "state:"),
        ("/v1/health", "verbose=1", "no parameter 'verbose'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_query_gets_a_400_that_names_the_cause(shop, path, query, cause):
    answer = shop.request("GET", path, query)
    assert answer.failure == (400, "bad_request")
    assert cause in answer.json["message"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/v1/sellers", "{", "Invalid JSON"),
        ("/v1/sellers", b"\xff", "Invalid JSON"),
        ("/v1/sellers", "[" * 20_000, "Invalid JSON"),
        ("/v1/sellers", '{"seller_id": "\\ud800"}', "Invalid JSON"),
        ("/v1/sellers", [], "should be an object"),
        ("/v1/sellers", None, "seller_id: Field required"),
        ("/v1/sellers", {"seller_id": 1}, "seller_id:"),
        ("/v1/sellers", {"seller_id": "A1"}, "token"),
        ("/v1/sellers", {"seller_id": "A/1", "code": "c"}, "not a seller id"),
        ("/v1/sellers", {"seller_id": "A1", "token": "t"}, "no field 'token'"),
        ("/v1/listings/refresh", {"skus": ["A"]}, "no field 'skus'"),
        (f"/v1/sellers/{SELLER}/pause", {"marketplaces": ["US"]}, "takes no body"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_body_gets_a_400_that_names_the_cause(shop, path, body, cause):
    answer = shop.request("POST", path, body=body)
    assert answer.failure == (400, "bad_request")
    assert cause in answer.json["message"]


def test_an_oversized_body_is_refused_before_any_call(world, http):
    world.aws.intercept = lambda *call: pytest.fail(f"called {call}")
    body = {"seller_id": "A1", "refresh_token": "x" * 70_000}
    assert http.request("POST", "/v1/sellers", body=body).failure == (413, "too_large")


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/nothing"),
        ("DELETE", "/v1/listings"),
        ("GET", f"/v1/sellers/{SELLER}/pause"),
        ("GET", "/v1/sellers/A9UNKNOWN"),
        ("GET", "/v1/sellers/" + "A" * 3000),
        ("GET", "/v1/feeds/1"),
        ("POST", "/v1/sellers/A9UNKNOWN/pause"),
        ("DELETE", "/v1/sellers/A9UNKNOWN"),
    ],
    ids=lambda value: value[:30],
)
def test_what_does_not_exist_gets_a_404(shop, method, path):
    assert shop.request(method, path).failure == (404, "not_found")


def test_an_expired_cursor_has_a_code_of_its_own(world, http):
    heartbeats(world, 12)
    cursor = http.get("/v1/changes")["cursor"]
    heartbeats(world, 25, every=25)  # The stream has lost what the publisher missed.
    assert http.request("GET", "/v1/changes", {"after": cursor}).failure == (410, "cursor_expired")


@pytest.mark.parametrize(
    "error",
    [
        EndpointConnectionError(endpoint_url="http://127.0.0.1"),
        aws_error("TransactionConflictException"),
        aws_error(
            "TransactionCanceledException", CancellationReasons=[{"Code": "ThrottlingError"}]
        ),
    ],
)
def test_an_outage_of_aws_gets_a_503(world, http, error):
    def refuse(*call):
        raise error

    world.aws.intercept = refuse
    assert http.request("GET", "/v1/sellers").failure == (503, "unavailable")


@pytest.mark.parametrize(
    ("path", "query", "body"),
    [
        ("/v1/sellers", "", {"seller_id": "A1", "refresh_token": TOKEN}),
        ("/v1/sellers", "", {"seller_id": "A1", "code": CODE}),
        ("/v1/sellers", "", {"refresh_token": TOKEN, "code": CODE}),
        ("/v1/sellers", "", {"seller_id": "A1", "code": [CODE]}),
        ("/v1/sellers", "", {"seller_id": "A1", "oauth_code": CODE}),
        ("/v1/sellers", "", {"seller_id": TOKEN, "refresh_token": "A1"}),
        ("/v1/sellers", "", {"seller_id": "A1", "code": CODE, "marketplaces": [CODE]}),
        ("/v1/sellers", "", {"seller_id": "A1", TOKEN: True}),
        ("/v1/sellers", "", f'{{"refresh_token": "{TOKEN}"'),
        ("/v1/sellers", {"code": CODE}, None),
        (f"/v1/sellers/{TOKEN}/pause", "", None),
        (f"/v1/{TOKEN}", "", None),
    ],
)
def test_a_token_reaches_no_answer_and_no_log(shop, caplog, path, query, body):
    with caplog.at_level(logging.INFO), caplog.at_level(logging.DEBUG, log.name):
        answer = shop.request("POST", path, query, body)
    assert 400 <= answer.status < 500
    assert "secretS" not in (said := f"{answer.json}{[vars(each) for each in caplog.records]}")
    assert "secret-" not in said


def test_a_bug_is_logged_without_the_token_that_its_message_repeats(world, http, caplog):
    def fail(method, url, headers, body):
        raise RuntimeError(f"could not send {body}")

    world.amazon.handle = fail
    answer = http.request("POST", "/v1/sellers", body={"seller_id": "A1", "code": CODE})
    [record] = [each for each in caplog.records if each.msg == "request failed"]
    assert answer.failure == (500, "internal")
    assert "RuntimeError: could not send" in record.cause
    assert CODE not in f"{answer.json}{vars(record)}"
