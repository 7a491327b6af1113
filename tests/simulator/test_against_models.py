import json

import pytest

from spapi_inbox.local.simulator import DATASETS, Issue
from spapi_inbox.local.simulator.routes import ROUTES
from tests.amazon_models import validate_document, validate_request, validate_response
from tests.simulator.caller import ITEMS, SELLER, US, id_of

SUPPRESSED = Issue(enforcement="LISTING_SUPPRESSED")
HEADERS = {"x-amz-access-token": "token", "user-agent": "test/1"}


def test_every_operation_answers_as_its_model_says(amazon, caller, application):
    # Amazon sends a null that its own model forbids.
    amazon.subscriptions.null_resources, amazon.subscriptions.sandbox = False, True
    amazon.edit(SELLER, "US", "A", issues=[SUPPRESSED], size=4000)
    amazon.create(SELLER, "US", "BARE", has_summary=False)
    for sku in ("A", "BARE", "UNKNOWN"):
        caller.get(sku, includedData=",".join(DATASETS))
    caller.search(includedData=",".join(DATASETS), pageSize=1)
    for status in (400, 403, 429, 500, 503):
        amazon.inject(status, times=1)
        caller.search()
    caller.call("GET", "/sellers/v1/marketplaceParticipations")
    listing = amazon.listing(SELLER, "US", "A")
    product = {"uri": f"/products/pricing/v0/items/{listing.asin}/offers", "method": "GET"}
    product |= {"MarketplaceId": listing.marketplace_id, "ItemCondition": "New"}
    caller.call("POST", "/batches/products/pricing/v0/itemOffers", {"requests": [product]})
    order = amazon.orders.place(SELLER, "US", updated_at=amazon.clock.now() - 600, lag=0)
    caller.call("GET", f"/orders/2026-01-01/orders/{order.id}", includedData="FULFILLMENT")
    caller.call("GET", "/orders/2026-01-01/orders", createdAfter="2020-01-01T00:00:00Z")
    amazon.seed_stock(SELLER, "US", 51)
    scope = {"granularityType": "Marketplace", "granularityId": US, "marketplaceIds": US}
    caller.call("GET", "/fba/inventory/v1/summaries", details="true", **scope)
    caller.link("reports", caller.request_report()()["reportDocumentId"])
    (feed,) = amazon.finish_feed(SELLER, "US")["payload"].values()
    caller.call("GET", f"/feeds/2021-06-30/feeds/{feed['feedId']}")
    caller.link("feeds", feed["resultFeedDocumentId"])

    destinations, orders = "/notifications/v1/destinations", "/notifications/v1/subscriptions"
    application.create_destination("bus", eventBridge={"region": "us-east-1", "accountId": "1"})
    queue = application.create_destination("queue", sqs={"arn": "arn:aws:sqs:us-east-1:1:inbox"})
    subscription = id_of(caller.subscribe("ORDER_CHANGE", queue), "subscription")
    caller.subscribe("ORDER_CHANGE", queue)
    caller.call("GET", orders, notificationTypes="ORDER_CHANGE")
    caller.call("GET", f"{orders}/ORDER_CHANGE")
    test = {"payloadVersion": "1.0", "testScenario": "any"}
    body = {"destinationId": id_of(queue), "testNotification": test}
    application.call("POST", f"{orders}/ORDER_CHANGE/testNotification", body)
    application.call("GET", destinations)
    for path in (f"{orders}/ORDER_CHANGE/{subscription}", f"{destinations}/{id_of(queue)}"):
        for method in ("GET", "DELETE", "GET"):
            application.call(method, path)

    succeeded = set()
    for request, response in caller.exchanges + application.exchanges:
        operation = validate_request(*request)
        validate_response(*request[:2], response.status, response.body)
        succeeded |= {operation} if response.status < 300 else set()
    assert succeeded == ROUTES.keys() - {"token", "download"}


@pytest.mark.parametrize(
    ("type_", "schema"),
    [
        ("LISTINGS_ITEM_STATUS_CHANGE", "ListingsItemStatusChangeNotification"),
        ("LISTINGS_ITEM_ISSUES_CHANGE", "ListingsItemIssuesChangeNotification_2023-12-13"),
        ("LISTINGS_ITEM_MFN_QUANTITY_CHANGE", "ListingsItemMfnQuantityChange"),
        ("FBA_INVENTORY_AVAILABILITY_CHANGES", "FBAInventoryAvailabilityChangeNotification"),
        ("ITEM_PRODUCT_TYPE_CHANGE", "ItemProductTypeChangeNotification"),
        ("BRANDED_ITEM_CONTENT_CHANGE", "BrandedItemContentChangeNotification"),
    ],
)
def test_listing_notifications_fit_their_schemas(amazon, caller, type_, schema):
    listing = amazon.edit(SELLER, "US", "A", issues=[SUPPRESSED])
    message = amazon.notification(listing, type_, channel="sqs")
    if type_ == "LISTINGS_ITEM_STATUS_CHANGE":
        message["NotificationType"] += "D"  # The schema alone spells it so.
    validate_document(f"notifications/{schema}.json", message)


def test_feed_and_report_messages_and_feed_results_fit_their_schemas(amazon, caller):
    sent = []
    amazon.sink = sent.append
    amazon.subscribe(SELLER, "REPORT_PROCESSING_FINISHED")
    caller.request_report()()
    validate_document("notifications/ReportProcessingFinishedNotification.json", sent[0])
    message = amazon.finish_feed(SELLER, "US", issues={"A": Issue(), None: Issue()}, gzip=False)
    validate_document("notifications/FeedProcessingFinishedNotification.json", message)
    (feed,) = message["payload"].values()
    result = amazon.handle("GET", caller.link("feeds", feed["resultFeedDocumentId"])["url"])
    validate_document("feeds/listings-feed-processing-report-schema-v2.json", result.json())


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        (ITEMS, "required marketplaceIds"),
        (f"{ITEMS}?marketplaceIds={US}&pageSize=21", "maximum"),
        (f"{ITEMS}?marketplaceIds={US}&pagesize=20", "no parameter"),
        (f"{ITEMS}?marketplaceIds={US}&createdAfter=2027-01-01", "date-time"),
        (f"{ITEMS}/A B?marketplaceIds={US}", "percent-encoded"),
        (f"{ITEMS}/A/B?marketplaceIds={US}", "no operation"),
    ],
)
def test_the_models_catch_a_wrong_request(url, complaint):
    with pytest.raises(AssertionError, match=complaint):
        validate_request("GET", url, HEADERS)


def test_the_models_catch_a_wrong_response():
    with pytest.raises(AssertionError, match="required property"):
        validate_response("GET", f"{ITEMS}/A", 200, json.dumps({"sku": "A", "summaries": [{}]}))
