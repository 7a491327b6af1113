"""Requests, the simulator and our reading of offers agree with Amazon's models and examples."""

import json

from jsonschema import Draft7Validator

from spapi_inbox import Inbox
from spapi_inbox.amazon.transport import Response
from spapi_inbox.kinds.offers.reads import PATH
from spapi_inbox.runtime.clock import MINUTE, iso
from tests.amazon_models import models_folder, validate_request, validate_response
from tests.kinds.test_offers import ASIN, CALL, RIVAL, change, copy, deliver, new_world
from tests.world import APPLICATION, SELLER, World

SCHEMA = "schemas/notifications/AnyOfferChangedNotification.json"
# The schema requires these. Amazon's documentation calls them optional, and it leaves them out.
OPTIONAL = {
    *("BuyBoxPrices", "ListPrice", "MinimumAdvertisedPrice", "SuggestedLowerPricePlusShipping"),
    *("TotalBuyBoxEligibleOffers", "SalesRankings", "NumberOfBuyBoxEligibleOffers"),
    *("CompetitivePriceThreshold", "SellerFeedbackRating", "Points", "ShipsFrom"),
    *("PrimeInformation", "IsExpeditedShippingAvailable", "ShipsDomestically"),
    *("ShipsInternationally", "MinimumHours", "MaximumHours", "AvailabilityType", "AvailableDate"),
}


def published(path, **options):
    return json.loads((models_folder() / path).read_bytes(), **options)


def test_requests_and_the_simulators_answers_fit_the_model():
    models_folder()
    world, exchanges = new_world(), []
    for asin in ("B0FAILING", "B0TOOSOON", "B0UNKNOWN", "B0ENDED"):
        world.amazon.seed_catalogue(SELLER, "US", [asin], asin=asin)
    world.amazon.offers.statuses |= {"B0FAILING": 500, "B0UNKNOWN": 400}
    world.amazon.offers.too_soon.add("B0TOOSOON")
    world.amazon.change_offers(SELLER, "US", "B0ENDED", our_price=None)
    world.amazon.change_offers(SELLER, "US", ASIN, rivals=RIVAL)
    honest = world.amazon.handle

    def handle(*request):
        exchanges.append((request, honest(*request)))
        return exchanges[-1][1]

    world.amazon.handle = handle
    world.run(2 * MINUTE)
    pricing = [(request, answer) for request, answer in exchanges if PATH in request[1]]
    assert len(pricing[0][1].json()["responses"]) == 5
    for request, answer in pricing:
        assert validate_request(*request) == CALL
        validate_response(*request[:2], answer.status, answer.body)


def test_the_simulators_notification_fits_the_schema():
    def relax(node):
        if "required" in node:
            node["required"] = [name for name in node["required"] if name not in OPTIONAL]
        return node

    Draft7Validator(published(SCHEMA, object_hook=relax)).validate(
        change(new_world(), rivals=RIVAL)
    )


def test_amazons_example_notification_becomes_a_record():
    (example,) = published(SCHEMA)["examples"]
    example["NotificationMetadata"]["ApplicationId"] = APPLICATION
    world = World(subscriptions={"offers": True})
    world.add_seller("A3TH9S8BH6GOGM", sweeps=False)
    world.amazon.inject(503, operation=CALL)  # the example is years old, so it is read again
    deliver(world, example)
    (event,) = world.events("Offers Changed")
    expected = {"asin": "123", "condition": "new", "buy_box_ours": None, "buy_box_price": "10.00"}
    expected |= {"lowest_merchant_price": "10.00", "lowest_fba_price": None, "offer_count": 10}
    assert expected.items() <= event["after"].items()
    assert event["after"]["as_of"] == "2020-07-13T19:42:04.284Z"
    assert event["after"]["stale_after"] < iso(world.clock.now())


def test_amazons_example_answer_becomes_records():
    model = published("models/product-pricing-api-model/productPricingV0.json")
    sandbox = model["paths"][PATH]["post"]["responses"]["200"]["x-amzn-api-sandbox"]
    example, seller = sandbox["static"][0]["response"], "A2SNBFWOFW4SWG"
    world = World(subscriptions={"offers": True})
    world.add_seller(seller)
    for entry in example["responses"]:
        world.amazon.seed_catalogue(seller, "US", 1, asin=entry["request"]["Asin"])
    honest, answer = world.amazon.handle, Response(200, {}, json.dumps(example).encode())
    world.amazon.handle = lambda *request: answer if PATH in request[1] else honest(*request)
    world.run(3 * MINUTE)
    stored = copy(world)
    assert len(stored) == len(example["responses"]) == 10
    assert list(stored["B000P6Q7MY:new"].values()) == [True, "21.00", "21.00"]
    assert list(stored["B001Q3KU9Q:new"].values()) == [False, "24.99", None]
    assert Inbox(world.services).records("offers").select({"dirty": True}).count() == 0
