from spapi_inbox.runtime.clock import HOUR
from tests.amazon_models import models_folder, validate_request
from tests.world import SELLER


def test_every_request_of_the_pipeline_validates_against_amazons_models(world):
    models_folder()
    handle, operations = world.amazon.handle, set()

    def checked(method, url, headers, body):
        if "x-amz-access-token" in headers:
            operations.add(validate_request(method, url, headers, body))
        return handle(method, url, headers, body)

    world.amazon.handle = checked
    world.amazon.add_seller(SELLER)
    world.amazon.seed_catalogue(SELLER, "US", 1030, updated_at=1_700_000_000, asin="B01")
    world.amazon.seed_catalogue(SELLER, "US", ["a,b/c#d e", "商品+%"])
    (lane,) = world.add_seller()
    world.subscribe(lane, "ITEM_PRODUCT_TYPE_CHANGE")
    payload = {"Asin": "B01", "MarketplaceId": lane.marketplace_ids[0]}
    world.deliver(
        world.amazon.finish_feed(SELLER, "US"),
        world.amazon.message("ITEM_PRODUCT_TYPE_CHANGE", payload, SELLER),
    )
    world.run(HOUR)
    assert operations == {
        *("searchListingsItems", "getListingsItem", "getMarketplaceParticipations"),
        *("createReport", "getReport", "getReportDocument", "getFeed", "getFeedDocument"),
    }
