"""The local Amazon's controls, over HTTP and by command, with a list in place of the stack."""

import json
from urllib.parse import urlencode

import pytest
import urllib3
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from spapi_inbox.local.control import SELLER
from spapi_inbox.local.control_server import MAX_BODY_BYTES, URL_VARIABLE, serve_controls
from spapi_inbox.local.controls import CONTROLS, AddSeller
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.simulator.notifications import FEED, ISSUES, QUANTITY, STATUS
from tests.simulator.caller import StillClock

SKU = "SKU-000001"
JSON = {"Content-Type": "application/json"}


class Local:
    def __init__(self, amazon, url):
        self.amazon, self.url, self.received = amazon, url, []
        amazon.sink = self.received.append

    def post(self, name, **body):
        response = urllib3.request("POST", f"{self.url}/{name}", json=body)
        assert response.status == 200, response.data
        return response.json()

    def cli(self, *words):
        return CliRunner().invoke(app, ["local", "amazon", *words], env={URL_VARIABLE: self.url})

    def listing(self, sku=SKU):
        return self.amazon.listing(SELLER, "US", sku)

    def token_status(self, **grant):
        client = {"client_id": self.amazon.client_id, "client_secret": self.amazon.client_secret}
        form = urlencode(client | grant)
        return self.amazon.handle("POST", "http://127.0.0.1/auth/o2/token", {}, form).status


@pytest.fixture
def local():
    amazon = Simulator(clock=StillClock())
    AddSeller(seller_id=SELLER, listings=3).run(amazon)
    for type_ in (STATUS, ISSUES, QUANTITY, FEED):
        amazon.subscribe(SELLER, type_)
    with serve_controls(amazon) as url:
        yield Local(amazon, url)


def test_each_change_sends_what_amazon_would(local):
    steps = [
        ("create-listing", {"title": "Lamp é"}, [STATUS]),
        ("edit-listing", {"price": 5.5}, []),
        ("suppress-listing", {"reason": "No image."}, [STATUS, ISSUES]),
        ("edit-listing", {"quantity": 4}, [QUANTITY]),
        ("unsuppress-listing", {}, [STATUS, ISSUES]),
        ("edit-listing", {"quantity": 0}, [STATUS, QUANTITY]),
        ("delete-listing", {}, [STATUS]),
    ]
    for name, fields, types in steps:
        local.received.clear()
        assert local.post(name, sku="A/1 ü", **fields)["notifications"] == types
        assert [each["detail-type"] for each in local.received] == types
    listing = local.listing("A/1 ü")
    assert (listing.title, listing.price, listing.deleted) == ("Lamp é", "5.50", True)


def test_a_seller_with_no_subscription_gets_no_notification(local):
    local.post("add-seller", seller_id="A2NEW", marketplaces=["DE"])
    assert local.post("suppress-listing", seller_id="A2NEW", sku=SKU)["notifications"] == []
    assert not local.amazon.listing("A2NEW", "DE", SKU).buyable
    assert not local.received


def test_a_late_notification_arrives_once_when_due_and_a_lost_one_never(local):
    local.post("delete-listing", sku=SKU, delay=60)
    local.post("delete-listing", sku="SKU-000002", notify=False)
    assert local.listing().deleted
    assert local.listing("SKU-000002").deleted
    for seconds, arrived in ((59, []), (1, [SKU]), (1000, [SKU])):
        local.amazon.clock.sleep(seconds)
        local.amazon.tick()
        assert [each["detail"]["Payload"]["Sku"] for each in local.received] == arrived


def test_a_new_sellers_code_and_token_work_and_the_token_can_be_revoked(local):
    seller = local.post("add-seller", seller_id="A2NEW")
    refresh = {"grant_type": "refresh_token", "refresh_token": seller["refresh_token"]}
    assert local.token_status(grant_type="authorization_code", code=seller["code"]) == 200
    local.post("revoke-token", seller_id="A2NEW")
    assert local.token_status(**refresh) == 400
    local.post("restore-token", seller_id="A2NEW")
    assert local.token_status(**refresh) == 200


def test_adding_a_seller_again_stocks_only_its_new_marketplaces(local):
    assert local.cli("add-seller", SELLER, "--marketplaces=US,CA", "--listings=5").exit_code == 0
    assert [len(local.amazon.truth(SELLER, each)) for each in ("US", "CA")] == [3, 5]


def test_commands_take_the_same_fields(local):
    done = local.cli("edit-listing", "00123", "--quantity=1")
    assert done.exit_code == 1
    assert "has no listing '00123'" in done.stderr

    local.cli("edit-listing", SKU, "--seller", SELLER, "--no-buyable", "--price=7", "--no-notify")
    assert (local.listing().buyable, local.listing().price, local.received) == (False, "7.00", [])

    answer = json.loads(local.cli("finish-feed", "--rejected=A", "--rejected=B", "--json").stdout)
    [message] = local.received
    assert answer["feed_id"] == message["payload"]["feedProcessingFinishedNotification"]["feedId"]


def test_a_command_with_no_local_stack_says_what_to_do():
    done = CliRunner().invoke(app, ["local", "amazon", "revoke-token"], env={URL_VARIABLE: None})
    assert done.exit_code == 1
    assert "load its env file" in done.stderr


def test_the_root_gives_each_controls_schema(local):
    schemas = urllib3.request("GET", local.url).json()
    assert list(schemas) == list(CONTROLS)
    assert schemas["delete-listing"]["required"] == ["sku"]


def test_a_web_page_is_refused_and_nodes_fetch_is_not(local):
    def status(headers):
        url, body = f"{local.url}/delete-listing", json.dumps({"sku": SKU})
        return urllib3.request("POST", url, body=body, headers=JSON | headers).status

    assert status({"Origin": "https://shop.invalid"}) == 403
    assert status({"Origin": "null"}) == 403
    assert status({"Sec-Fetch-Site": "cross-site"}) == 403
    assert status({"Host": "127.0.0.1.invalid"}) == 403
    for simple in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data", ""):
        assert status({"Content-Type": simple}) == 415
    assert not local.listing().deleted
    assert status({"Sec-Fetch-Mode": "cors"}) == 200


def test_bad_input_is_named_and_changes_nothing(local):
    oversized = b" " * MAX_BODY_BYTES + b"{}"
    cases = [
        ("explode", "{}", 404, "suppress-listing"),
        ("delete-listing", "{", 400, "Invalid JSON"),
        ("delete-listing", "[" * 100_000, 400, "Invalid JSON"),
        ("delete-listing", b'{"sku": "\xff"}', 400, "Invalid JSON"),
        ("delete-listing", "[]", 400, "object"),
        ("delete-listing", {}, 400, "sku: Field required"),
        ("delete-listing", {"sku": SKU, "late": 1}, 400, "late"),
        ("delete-listing", {"sku": SKU, "delay": -1}, 400, "delay"),
        ("delete-listing", {"sku": SKU, "delay": 1, "notify": False}, 400, "delay"),
        ("delete-listing", {"sku": SKU, "marketplace": "XX"}, 400, "Unknown marketplace"),
        ("delete-listing", {"sku": SKU, "marketplace": "DE"}, 404, "does not sell in DE"),
        ("delete-listing", {"sku": SKU, "seller_id": "A9"}, 404, "no seller A9"),
        ("create-listing", {"sku": SKU}, 400, "already lists"),
        ("edit-listing", {"sku": SKU}, 400, "Nothing to change"),
        ("edit-listing", {"sku": SKU, "price": "NaN"}, 400, "price"),
        ("edit-listing", {"sku": SKU, "quantity": True}, 400, "quantity"),
        ("add-seller", {"seller_id": "A/2"}, 400, "seller_id"),
        ("add-seller", {"seller_id": "A2", "listings": 10**9}, 400, "listings"),
        ("revoke-token", oversized, 413, "1,000,000 bytes"),
        ("revoke-token", iter([oversized]), 413, "1,000,000 bytes"),
    ]
    for name, body, status, cause in cases:
        sent = json.dumps(body) if isinstance(body, dict) else body
        response = urllib3.request("POST", f"{local.url}/{name}", body=sent, headers=JSON)
        assert response.status == status, (name, cause)
        assert cause in response.json()["message"]
    assert (local.listing().version, local.received) == (1, [])
    assert list(local.amazon.accounts.sellers) == [SELLER]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("UNKNOWN",), "has no listing 'UNKNOWN'"),
        ((SKU, "--end", "--price", "5"), "an offer that ends has none"),
    ],
)
def test_offers_that_cannot_be_set_are_refused_with_the_cause(local, options, cause):
    result = local.cli("set-offers", *options)
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_a_change_that_sends_nothing_says_so(local):
    assert "No notification" in local.cli("edit-listing", SKU, "--price", "5").stderr
