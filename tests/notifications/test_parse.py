import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spapi_inbox.notifications.normalise import MAX_DEPTH, camel_case
from spapi_inbox.notifications.parse import MAX_BODY_BYTES, Notification, Rejected, parse, restore
from spapi_inbox.notifications.types import TYPES, Effect
from tests.notifications.messages import US, body, every_form, message, on_eventbridge

CANARY = "CANARY-SECRET"
FEED = "FEED_PROCESSING_FINISHED"
FBA = "FBA_INVENTORY_AVAILABILITY_CHANGES"


def read(text):
    """Parse, and check what must hold for every notification."""
    parsed = parse(text)
    assert isinstance(parsed, Notification), parsed
    stored = parsed.text.encode().decode()
    assert restore(stored, channel=parsed.channel, id=parsed.id) == parsed
    return parsed


def with_raw(json_text):
    return body(Extra="HERE").replace('"HERE"', json_text)


def test_a_notification_is_identified_and_scoped():
    parsed = read(body(Asin="B0ASIN"))
    assert parsed.identity == ("app", "subscription", "notification")
    assert (parsed.seller_id, parsed.skus, parsed.asins) == ("A1SELLER", ("SKU-1",), ("B0ASIN",))
    assert (parsed.marketplace_ids, parsed.action, parsed.channel) == ((US,), "read", "sqs")
    assert parsed.event_time == "2026-12-01T09:00:00.123456789Z"
    assert parsed.document["payload"]["sku"] == "SKU-1"


def test_channel_casing_and_key_order_change_neither_identity_nor_content():
    parsed = [read(text) for text in every_form(message(CreatedDate="today"))]
    assert {each.channel for each in parsed} == {"sqs", "eventbridge"}
    assert len({(each.identity, each.content_digest, each.skus) for each in parsed}) == 1


def test_content_is_type_version_and_payload_but_not_times():
    first = read(body()).content_digest
    assert read(body().replace("09:00:0", "10:00:0")).content_digest == first
    others = [body(Sku="sku-1"), body(version="2.0"), body("OTHER"), body(Quantity=0)]
    others += [with_raw(number) for number in ("1", "10", "100.0", "1.0e10", "1.0e1", '"1"')]
    assert len({first, *(read(text).content_digest for text in others)}) == 1 + len(others)


def test_without_a_notification_id_the_event_id_serves_and_then_a_hash():
    bare = message() | {"NotificationMetadata": None}
    assert read(json.dumps(on_eventbridge(bare))).identity == ("", "", "event")
    assert read(json.dumps(bare)).id == read(json.dumps(bare, indent=2)).id
    assert read(json.dumps(bare)).id != read(json.dumps(bare | {"EventTime": "later"})).id


def test_only_the_status_type_has_a_changed_alias():
    assert read(body("LISTINGS_ITEM_STATUS_CHANGED")).content_digest == read(body()).content_digest
    other = read(body("LISTINGS_ITEM_ISSUES_CHANGED"))
    assert (other.type, other.action) == ("LISTINGS_ITEM_ISSUES_CHANGED", "note")


@pytest.mark.parametrize("marketplace", [None, ""])
def test_there_is_no_default_marketplace(marketplace):
    parsed = read(body(MarketplaceId=marketplace))
    assert (parsed.action, parsed.marketplace_ids) == ("read", ())


@pytest.mark.parametrize("sku", ["007", " a 3/4+1,5#%20 ", "出品者", "é" * 128, "a\n\0", "it's|"])
def test_a_sku_is_kept_byte_for_byte(sku):
    assert read(body(Sku=sku)).skus == (sku,)


def test_a_version_or_a_feed_id_sent_as_a_number_is_read_as_spelled():
    parsed = read(body(FEED, 1.0, {"feedProcessingFinishedNotification": {"feedId": 51}}))
    assert (parsed.payload_version, parsed.reference, parsed.action) == ("1.0", "51", "read")


@pytest.mark.parametrize(
    ("account", "seller"), [("amzn1.merchant.o.A1SELLER", "A1SELLER"), ("amzn1.vg.77", None)]
)
def test_a_merchant_account_names_a_seller_and_a_vendor_group_does_not(account, seller):
    payload = {"sellerId": None, "accountId": account, "feedId": "1"}
    assert read(body(FEED, payload=payload)).seller_id == seller


def test_competitors_are_not_taken_for_the_seller():
    payload = {"AnyOfferChangedNotification": {"Offers": [{"SellerId": "RIVAL"}]}}
    assert read(body("ANY_OFFER_CHANGED", payload=payload)).seller_id is None


def in_marketplaces(count):
    inventory = [{"MarketplaceId": f"M{number}"} for number in range(count)] * 2
    return body(FBA, FulfillmentInventoryByMarketplace=inventory)


def test_marketplaces_are_named_once_each_up_to_the_limit():
    parsed = read(in_marketplaces(50))
    assert (parsed.action, len(parsed.marketplace_ids)) == ("read", 50)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (body("LISTINGS_ITEM_ISSUES_CHANGE", "1.0"), "unsupported-version"),
        (body(version=None), "unsupported-version"),
        (body(Sku=None), "no-sku"),
        (body(Sku=""), "no-sku"),
        (body(Sku=7), "bad-sku"),
        (body(Sku=["a"]), "bad-sku"),
        (body(Sku="\ud800"), "bad-sku"),
        (body(Sku="é" * 129), "bad-sku"),
        (body(SellerId="s" * 129), "bad-seller"),
        (body("NEW_TYPE", SellerId={}), "bad-seller"),
        (body(MarketplaceId=[US]), "bad-marketplace"),
        (body("ITEM_PRODUCT_TYPE_CHANGE"), "no-asin"),
        (body("ITEM_PRODUCT_TYPE_CHANGE", Asin=19), "bad-asin"),
        (body(FEED), "no-feed-id"),
        (body(FEED, feedId="f" * 129), "bad-feed-id"),
        (in_marketplaces(51), "too-many"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_what_cannot_be_scoped_is_held_and_says_what_to_do(text, cause):
    parsed = read(text)
    assert (parsed.action, parsed.problem.cause) == ("hold", cause)
    assert "drop this hold" in parsed.problem.reason.lower()


def test_a_noted_type_is_noted_at_any_version_and_with_an_unusable_sku():
    for name, effect in (("ORDER_CHANGE", Effect.READ_RECORD), ("NEW_TYPE", Effect.NOTE)):
        parsed = read(body(name, "9.9", Sku=7))
        assert (parsed.action, parsed.effect, parsed.skus) == ("note", effect, ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "not JSON"),
        (f'{{"a": "{CANARY}', "not JSON"),
        (CANARY.encode() + b"\xff", "not UTF-8"),
        (f'"{CANARY}\ud800"', "not UTF-8"),
        (with_raw("NaN"), "NaN is not a JSON value"),
        (f'["{CANARY}"]', "not a JSON object"),
        (json.dumps(on_eventbridge({"a": CANARY})), "no notificationType"),
        (json.dumps(message() | {"Payload": CANARY}), "no payload"),
        (json.dumps(message() | {"NotificationMetadata": CANARY}), "notificationMetadata"),
        (body(CANARY * 10), "128 bytes"),
        (body().replace('"subscription"', f'"{CANARY}\\ud800"'), "subscriptionId"),
        ("[" * MAX_BODY_BYTES, "64 levels"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_a_rejection_names_its_cause_and_never_quotes_the_body(text, cause):
    reason = parse(text).reason
    assert cause in reason
    assert CANARY not in reason


def test_a_message_of_exactly_one_mebibyte_is_kept_whole():
    filler = "x" * (MAX_BODY_BYTES - len(body(Extra="")))
    assert read(body(Extra=filler)).document["payload"]["extra"] == filler
    assert "1 MiB" in parse(body(Extra=filler + "x")).reason


def test_nesting_is_read_up_to_the_limit():
    levels = MAX_DEPTH - 2  # The notification and its payload are two.
    assert read(with_raw("[" * levels + "]" * levels)).action == "read"
    assert "64 levels" in parse(with_raw("[" * (levels + 1) + "]" * (levels + 1))).reason


@pytest.mark.parametrize(
    "literal",
    ["null", "0.1", "19.90", "-0", "1E+400", "0." + "123456789" * 5, "9" * 30, "9" * 5000],
    ids=lambda literal: literal[:12],
)
def test_numbers_and_nulls_survive_as_spelled(literal):
    assert f'"extra":{literal}}}' in read(with_raw(literal)).text


@pytest.mark.parametrize(
    ("key", "name"),
    {
        "SKU": "sku",
        "ASIN": "asin",
        "FNSKU": "fnsku",
        "SellerSKU": "sellerSku",
        "ChildSKUs": "childSkus",
        "MarketplaceID": "marketplaceId",
        "B2BAnyOfferChangedNotification": "b2bAnyOfferChangedNotification",
        "B2BPrice": "b2bPrice",
        "FBAShipmentStatus": "fbaShipmentStatus",
        "item_name": "item_name",
        "Größe": "Größe",
        US: US,
        "": "",
    }.items(),
)
def test_names_become_camel_case_and_keys_that_are_data_stay(key, name):
    assert camel_case(key) == name


@settings(derandomize=True, database=None, max_examples=300)
@given(st.text("ABab2s", max_size=8))
def test_normalising_a_key_twice_changes_nothing_more(key):
    assert camel_case(camel_case(key)) == camel_case(key)


def test_keys_that_collide_keep_every_value_in_any_order():
    keys = {"Sku": "a", "sku": "b", "SKU": "c", "Size": 1, "SIze": 2, "size": 3}
    for payload in (keys, dict(reversed(keys.items()))):
        kept = read(body(payload=payload)).document["payload"]
        assert (kept["sku"], kept["SKU"], kept["Sku"]) == ("b", "c", "a")
        assert len(kept) == len(keys)


@pytest.mark.parametrize("name", ["LISTINGS_ITEM_STATUS_CHANGE", "NEW_TYPE"])
@pytest.mark.parametrize(
    "extra",
    [
        {"newClientSecret": CANARY},
        {"NEWCLIENTSECRET": CANARY, "NewClientSecret": CANARY},
        [[{"a": {"client_secret": {"value": CANARY}}}]],
        {"refresh-token": [CANARY]},
        {"newSecret": CANARY},
        json.dumps(json.dumps({"newClientSecret": CANARY})),
        f"see amzn1.oa2-cs.v1.{CANARY}",
        {f"amzn1.oa2-cs.v1.{CANARY}": 1},
        f"Atzr|{CANARY * 2}",
    ],
)
def test_a_secret_is_redacted_wherever_it_sits(name, extra):
    for sent in (message(name, Extra=extra), message(name) | {"Extra": extra}):
        parsed = read(json.dumps(sent))
        assert CANARY not in f"{parsed} {parsed.text} {parsed.document}"
        assert parsed.skus == ("SKU-1",)


def test_a_new_client_secret_is_held_and_only_its_client_and_dates_are_kept():
    fields = {"clientId": "c", "renamed": CANARY, "newClientSecretExpiryTime": "2027-06-01"}
    payload = {"applicationOAuthClientNewSecret": fields}
    parsed = read(body("APPLICATION_OAUTH_CLIENT_NEW_SECRET", payload=payload))
    assert (parsed.action, parsed.problem.cause) == ("hold", "client-secret")
    assert list(parsed.document["payload"].values()) == [fields | {"renamed": "[redacted]"}]


def test_an_order_loses_the_buyers_postal_code_and_nothing_else():
    summary = {"DestinationPostalCode": "48110", "OrderStatus": "Unshipped"}
    order = message("ORDER_CHANGE", payload={"OrderChangeNotification": {"Summary": summary}})
    for text in every_form(order):
        assert "48110" not in read(text).text
        assert "Unshipped" in read(text).text


TEXT = st.text(st.characters(), max_size=6) | st.sampled_from(["1.0", "\udc00", "x" * 300])
KEYS = TEXT | st.sampled_from(
    ["Sku", "SKU", "SellerId", "accountId", "MarketplaceId", "Asin", "feedId", "clientSecret"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)
NEARLY_VALID = st.builds(
    lambda name, payload, damage: message(name, TYPES[name].version, payload) | damage,
    st.sampled_from(list(TYPES)),
    st.dictionaries(KEYS, JSON, max_size=4),
    st.dictionaries(st.sampled_from([*message(), "detail", "payload"]), JSON, max_size=1),
)


@pytest.mark.parametrize(
    "bodies",
    [st.binary() | TEXT | JSON.map(json.dumps), NEARLY_VALID.map(json.dumps)],
    ids=["anything", "nearly valid"],
)
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(data=st.data())
def test_any_input_has_an_outcome_that_can_be_stored(bodies, data):
    text = data.draw(bodies)
    if isinstance(outcome := parse(text), Rejected):
        assert outcome.reason.encode()
        return
    parsed = read(text)
    keys = [*parsed.identity, *parsed.skus, *parsed.asins, *parsed.marketplace_ids]
    keys += [parsed.type, parsed.seller_id or "", parsed.reference or ""]
    assert all(len(key.encode()) <= 256 for key in keys)
