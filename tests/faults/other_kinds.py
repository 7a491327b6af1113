"""Inventory, orders and offers, as the simulation changes them and holds them to the promises.

Each has the same small face: `shake` changes something at Amazon and returns the notifications,
`truth` gives the flat fields of a right copy by name, and `version` orders two stored documents.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from spapi_inbox.admin.copies import Copies
from spapi_inbox.local.simulator import inventory, orders
from tests.faults.broken import NEVER_BACKWARDS, NO_FALSE_DELETION, PUBLISHED, TRUE_EVENTS


class Face(NamedTuple):
    setting: str
    event: str
    operations: tuple[str, ...]
    shake: Callable  # (amazon, seller, marketplace id, rng)
    truth: Callable  # (amazon, seller, marketplace id)
    version: Callable  # (document, flat record)
    name: Callable  # of the record that a parsed notification is about


def _shake_orders(amazon, seller, marketplace, rng):
    ids = list(amazon.orders.truth(seller))
    if ids and rng.random() < 0.7:
        order = amazon.orders.advance(seller, rng.choice(ids), rng)
    else:
        order = amazon.orders.place(seller, marketplace)
    return [amazon.orders.notification(order)]


def _true_orders(amazon, seller, marketplace):
    return {
        id: {"status": order.status, "version": order.version}
        for id, order in amazon.orders.truth(seller).items()
    }


FACES = {
    "inventory": Face(
        "fba_inventory",
        "Inventory Changed",
        ("getInventorySummaries",),
        lambda amazon, *where: amazon.shake_stock(*where),
        lambda amazon, *where: amazon.stock_truth(*where),
        lambda item, flat: inventory.version_of(item),
        lambda notification: notification.skus[0],
    ),
    "order": Face(
        "orders",
        "Order Changed",
        ("getOrder", "searchOrders"),
        _shake_orders,
        _true_orders,
        lambda item, flat: orders.version_of(item),
        lambda notification: notification.order_id,
    ),
    "offers": Face(
        "offers",
        "Offers Changed",
        ("getItemOffersBatch",),
        lambda amazon, *where: amazon.shake_offers(*where),
        lambda amazon, *where: amazon.offers_truth(*where),
        lambda item, flat: flat["as_of"],
        lambda notification: f"{notification.asins[0]}:new",
    ),
}


class OtherKinds:
    """Watches their records. A key here is (kind, name): a schedule has one marketplace of them."""

    def __init__(self, cloud, seller, marketplace):
        self._cloud = cloud
        self._where = seller, marketplace
        self._require = cloud.promises.require
        self._copies = Copies(cloud.services.store.records, cloud.services.kinds)
        self._now = {}  # flat fields and version, by key
        self._revisions = {}  # the flat fields, by (kind, name, revision)
        self._news = set()  # those of them that need an event

    def written(self, old, new):
        kind = (new or old)["pk"].partition("#")[0]
        if kind not in FACES or not self._require(
            new, NO_FALSE_DELETION, old.get("sk"), "was removed"
        ):
            return
        copy = self._copies.of_row(new)
        key, flat = (kind, copy.key.name), json.loads(copy.flat.model_dump_json())
        after = flat | {"version": FACES[kind].version(json.loads(copy.document), flat)}
        before, self._now[key] = self._now.get(key), after
        self._revisions[*key, flat["revision"]] = flat
        self._cloud.chaos.note("the copy is", key, after["version"])
        self._require(flat["state"] == "present", NO_FALSE_DELETION, key, "is", flat["state"])
        if before:
            self._require(after["version"] >= before["version"], NEVER_BACKWARDS, key, "went back")
            checked = set(self._truth(kind).get(key[1], ())) - {"version"}
            if any(before[name] != after[name] for name in checked):
                self._news.add((*key, flat["revision"]))

    def differences(self, kinds=FACES):
        return [
            (kind, name, "Amazon has", fields)
            for kind in kinds
            for name, fields in self._truth(kind).items()
            if not fields.items() <= self._now.get((kind, name), {}).items()
        ]

    def check_events(self):
        silent = set(self._news)
        for kind, face in FACES.items():
            for event in self._cloud.events(face.event):
                after = event["after"]
                same = [
                    where
                    for where, flat in self._revisions.items()
                    if where[0] == kind and flat == after
                ]
                self._require(same, TRUE_EVENTS, "no", kind, "was ever", after)
                silent.difference_update(same)
        self._require(not silent, PUBLISHED, "no event for", sorted(silent))

    def _truth(self, kind):
        return FACES[kind].truth(self._cloud.amazon, *self._where)
