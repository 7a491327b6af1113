"""A world that keeps orders."""

from spapi_inbox.kinds.orders.allowed import keep_allowed
from spapi_inbox.kinds.orders.work import ORDER
from spapi_inbox.runtime.clock import MINUTE
from tests.world import SELLER, World


class OrderShop(World):
    def __init__(self, **options):
        super().__init__(subscriptions={"orders": True}, **options)
        self.orders = self.amazon.orders

    def open(self, marketplaces=("US",), seller=SELLER):
        self.add_seller(seller, marketplaces)
        self.run(MINUTE)
        self.amazon.reset_counts()
        return self

    def place(self, marketplace="US", **fields):
        return self.announce(self.orders.place(SELLER, marketplace, **fields))

    def change(self, order, **fields):
        return self.announce(self.orders.change(SELLER, order.id, **fields))

    def announce(self, order):
        assert self.deliver(self.orders.notification(order)) == []
        self.run(3)
        return order

    def stored(self):
        store = self.services.store
        keys = [work.key for work in store.work.scan(ORDER, self.lane().id, "")]
        return {key.name: record.item for key, record in store.records.get(keys).items()}

    def expected(self):
        return {id: keep_allowed(o.document()) for id, o in self.orders.truth(SELLER).items()}

    def status(self, order):
        return self.stored().get(order.id, {}).get("fulfillment", {}).get("fulfillmentStatus")

    def changes(self):
        return [event["changes"] for event in self.events("Order Changed")]
