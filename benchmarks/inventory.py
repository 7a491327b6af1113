"""How fast FBA stock is read at Amazon's default quota, in simulated time.

Calls to Amazon and AWS take their usual time, and our code takes the CPU time that Lambda gives it.
"""

import json

from benchmarks.accounts import ProductAccount
from benchmarks.conditions import BATCH, Figures, queue_event
from benchmarks.cost import SELLER, lambda_conditions
from spapi_inbox.kinds.inventory.api import SUMMARIES
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import HOUR, MINUTE


def inventory(skus: int = 13_000) -> Figures:
    """A first load, and then a backlog with a notification about every SKU."""
    account = ProductAccount(*lambda_conditions(), subscriptions={"fba_inventory": True})
    amazon = account.amazon
    amazon.add_seller(SELLER)
    names = amazon.seed_stock(SELLER, "US", skus)
    account.add_seller(SELLER)
    first_load = _until_stored(account, skus, "10,0,0,0")

    account.run(MINUTE)
    amazon.reset_counts()
    with account.stopped_clock():
        stocks = (amazon.set_stock(SELLER, "US", sku, fulfillable=9) for sku in names)
        for messages in chunks(map(amazon.stock_notification, stocks), BATCH):
            account.handle_queue(queue_event(list(map(json.dumps, messages))))
    drain = _until_stored(account, skus, "9,0,0,0")
    return {"skus": skus, "first_load": first_load, "drain": drain}


def _until_stored(account: ProductAccount, skus: int, figures: str) -> Figures:
    def is_stored() -> bool:
        rows = account.aws.dynamodb.rows.values()
        return account.is_clean() and sum(row.get("figures") == figures for row in rows) == skus

    seconds = account.run_until(is_stored, within=HOUR, step=0.5)
    calls, throttled = (account.amazon.count(SUMMARIES.name, status) for status in (None, 429))
    return {"per_second": skus / seconds, "calls": calls, "throttled": throttled / calls}
