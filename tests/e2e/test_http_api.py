"""The deployed HTTP API, through the emulator's gateway."""

import subprocess

import pytest

from spapi_inbox.local.control_server import URL_VARIABLE, serve_controls
from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.stack import api_url
from spapi_inbox.project import ROOT
from tests.api.shop import ODD_SKUS

pytestmark = pytest.mark.xdist_group("e2e")


def test_the_node_example_adds_a_seller_and_sees_its_listing_suppressed(stack):
    with serve_controls(stack.amazon) as amazon:
        urls = {"SPAPI_INBOX_API_URL": api_url(stack.variables, stack.outputs)}
        done = subprocess.run(
            ["node", ROOT / "examples" / "node" / "onboard.mjs"],
            env=child_variables(stack.variables | urls | {URL_VARIABLE: amazon}),
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stderr
    added, paged, found, changed = done.stdout.splitlines()
    assert added == "Added A1NODEEXAMPLE in US, subscribed: true"
    assert paged == "Paged through 12 listings"
    assert found == "A search for 000007 found SKU-000007"
    assert changed.startswith("SKU-000007: ")
    assert "The main image is missing" in changed


def test_skus_of_any_characters_pass_the_gateway(stack):
    stack.add_lane("A1ODD")
    listings = [stack.amazon.create("A1ODD", "US", sku) for sku in ODD_SKUS]
    stack.send(map(stack.amazon.notification, listings))
    for sku in ODD_SKUS:
        stack.clean(sku, "A1ODD")
    page = stack.http("GET", "/v1/listings", seller_id="A1ODD", sku=ODD_SKUS)
    assert [row["sku"] for row in page["items"]] == sorted(ODD_SKUS)


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_an_unsigned_request_is_refused(stack, method):
    assert stack.http(method, "/v1/sellers", signed=False, status=403) == {"message": "Forbidden"}


def test_a_refused_token_is_in_no_answer_and_no_log(stack):
    new = {"seller_id": "A1REFUSED", "refresh_token": "Atzr|never-to-be-logged"}
    answer = stack.http("POST", "/v1/sellers", new, status=400)
    assert "never-to-be-logged" not in f"{answer}{stack.logged('ApiManage')}"
