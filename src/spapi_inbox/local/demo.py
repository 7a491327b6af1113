"""The demo's story. Each scene does something to Amazon or the queue, and reports what it saw."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spapi_inbox.admin.records import Listing
from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.listings.api import GET, SEARCH
from spapi_inbox.local.observer import Json, Observer, notification_id, wait_for
from spapi_inbox.local.simulator import Call, Issue, Response, Simulator
from spapi_inbox.runtime.errors import Problem

SELLER, MARKETPLACE = "A1DEMOSELLER", "US"
KETTLE, LAMP, BLANKET, CLOCK = "TEA-KETTLE", "DESK-LAMP", "WOOL-BLANKET", "WALL-CLOCK"
LISTINGS, BURST = 250, 200
NO_IMAGE = Issue("18320", "ERROR", "The main image is missing.", "LISTING_SUPPRESSED")
JUNK = "<html>502 Bad Gateway</html>"
DATABASE = "amazon.db"
QUERY = f"SELECT sku, problem FROM spapi_listings WHERE seller_id = '{SELLER}' AND suppressed"


@dataclass(frozen=True)
class Scene:
    title: str  # what is done
    play: Callable[[], Iterator[str]]  # does it, and yields what it sees


class Demo:
    def __init__(self, stack: Observer, amazon: Simulator) -> None:
        self._stack = stack
        self._amazon = amazon
        self._take_events = stack.listen("demo", {"sku": [KETTLE]})
        self._refresh_token = amazon.add_seller(SELLER, [MARKETPLACE])
        named = amazon.seed_catalogue(SELLER, MARKETPLACE, [KETTLE, LAMP, BLANKET, CLOCK])
        self._others = amazon.seed_catalogue(SELLER, MARKETPLACE, LISTINGS - len(named))
        self._delivered: Json = {}

    def scenes(self) -> list[Scene]:
        return [
            Scene("A seller is added.", self._import),
            Scene(f"Amazon suppresses {KETTLE}, and sends a notification.", self._change),
            Scene("The same notification is delivered again.", self._duplicate),
            Scene(f'{LAMP} goes off sale and back on. "Off sale" arrives last.', self._late),
            Scene(f"{BLANKET} changes again while it is being read.", self._superseded),
            Scene(f"{BURST} listings change at once, with junk among the messages.", self._burst),
            Scene(f"The price of {CLOCK} changes, which Amazon never announces.", self._sweep),
            Scene(f"`spapi-inbox sync sqlite:///{DATABASE}` puts the copy in SQL.", self._sql),
        ]

    def check(self) -> str:
        """Raises unless every stored document is the simulator's."""
        if wrong := self._stack.differences(self._amazon, SELLER, MARKETPLACE):
            raise Problem(f"The copy differs from the simulator's in: {', '.join(wrong[:10])}.")
        return f"All {len(self._listings())} stored listings equal the simulator's."

    def _import(self) -> Iterator[str]:
        self._stack.inbox.add_seller(SELLER, [MARKETPLACE], self._refresh_token)
        self._wait_for_sweep()
        yield f"Imported {len(self._listings())} listings."

    def _change(self) -> Iterator[str]:
        self._delivered = self._edit(KETTLE, buyable=False, issues=[NO_IMAGE])
        yield f"Notification {self._deliver(self._delivered)}. {_summary(self._read(KETTLE))}"
        event, *_ = wait_for("an event on the bus", self._take_events)
        yield f"On the bus: {event.detail_type} ({', '.join(event.changes)})."

    def _duplicate(self) -> Iterator[str]:
        before = self._read(KETTLE).generation
        outcome = self._deliver(self._delivered)
        rows = len(self._stack.services.store.inbox.find(notification_id(self._delivered)))
        reads = self._read(KETTLE).generation - before
        yield f"Recognised as a {outcome}: {rows} inbox row, {reads} new reads asked for."

    def _late(self) -> Iterator[str]:
        off_sale = self._edit(LAMP, buyable=False)
        self._deliver(self._edit(LAMP, buyable=True))
        self._read(LAMP)
        outcome = self._deliver(off_sale)
        yield f"Late notification {outcome}, and Amazon read again. {_summary(self._read(LAMP))}"

    def _superseded(self) -> Iterator[str]:
        once = threading.Lock()

        def change_in_flight(call: Call, response: Response) -> None:
            if BLANKET in call.skus and once.acquire(blocking=False):
                self._deliver(self._edit(BLANKET, quantity=3))

        self._amazon.after_answer = change_in_flight
        self._deliver(self._edit(BLANKET, quantity=7))
        wait_for("two reads after the import's", lambda: len(self._results(BLANKET)) > 2)
        first, second = self._results(BLANKET)[-2:]
        self._amazon.after_answer = None
        quantity = _quantity(self._read(BLANKET))
        yield f"The read of quantity 7 was {first}. The next was {second}: quantity {quantity}."

    def _burst(self) -> Iterator[str]:
        skus, calls = self._others[:BURST], self._calls()
        messages: list[Json | str] = [self._edit(sku, quantity=0) for sku in skus]
        self._stack.send([JUNK, *messages])

        def updated() -> int:
            return sum(one.sku in skus and _quantity(one) == 0 for one in self._listings())

        wait_for("the burst to drain", lambda: updated() == BURST, every=0.5)
        yield f"{updated()} listings brought up to date by {self._calls() - calls} calls to Amazon."

        dlq = self._stack.services.environment.dlq_url
        dead = wait_for("the junk to reach the DLQ", lambda: self._stack.depth(dlq))
        *_, last = self._stack.logged("Ingest", message="Rejected")
        receives = len(self._stack.logged("Ingest", message_id=last["message_id"]))
        yield f"{dead} message in the DLQ after {receives} receives. {last['reason']}"

    def _sweep(self) -> Iterator[str]:
        before = _price(self._read(CLOCK))
        self._amazon.edit(SELLER, MARKETPLACE, CLOCK, price="24.99")
        self._stack.inbox.start_sweep(SELLER)
        found = self._wait_for_sweep()
        after = _price(self._read(CLOCK))
        yield f"A sweep found {found} unannounced change. The price went from {before} to {after}."

    def _sql(self) -> Iterator[str]:
        with TemporaryDirectory() as folder:
            self._stack.run("sync", f"sqlite:///{DATABASE}", cwd=Path(folder))
            with closing(sqlite3.connect(Path(folder, DATABASE))) as database:
                rows = database.execute(QUERY).fetchall()
        yield f"sqlite> {QUERY};"
        yield from (" | ".join(map(str, row)) for row in rows)

    def _edit(self, sku: str, **changes: Any) -> Json:
        """Change a listing at Amazon, and return its notification unsent."""
        listing = self._amazon.edit(SELLER, MARKETPLACE, sku, **changes)
        return self._amazon.notifications_for(listing)[0]

    def _deliver(self, message: Json) -> str:
        """Send a notification, and return what the ingest function logs as its outcome."""

        def outcomes() -> list[str]:
            lines = self._stack.logged("Ingest", notification_id=notification_id(message))
            return [line["message"].lower() for line in lines]

        earlier = len(outcomes())
        self._stack.send([message])
        return wait_for("ingest", lambda: outcomes()[earlier:])[0]

    def _read(self, sku: str) -> Listing:
        """The listing, once it is clean."""

        def clean() -> Listing | None:
            listing = self._stack.inbox.listing(sku, seller_id=SELLER, marketplace=MARKETPLACE)
            return listing if listing and not listing.dirty else None

        return wait_for(f"a read of {sku}", clean)

    def _results(self, sku: str) -> list[str]:
        reads = self._stack.logged("Reconcile", message="Read")
        return [line["result"] for line in reads if sku in line["skus"]]

    def _wait_for_sweep(self) -> int:
        """Until the full sweep and its reads are done. Returns its unannounced changes."""
        inbox = self._stack.inbox
        wait_for("the sweep", lambda: not any(one.running for one in inbox.sweeps(SELLER)))
        wait_for("its reads", lambda: not any(one.dirty for one in self._listings()), every=0.3)
        return sum(sweep.unannounced for sweep in inbox.sweeps(SELLER) if sweep.kind == "full")

    def _listings(self) -> list[Listing]:
        return list(self._stack.inbox.listings(seller_id=SELLER))

    def _calls(self) -> int:
        return sum(self._amazon.count(operation.name) for operation in (SEARCH, GET))


def _item(listing: Listing) -> Item:
    return listing.item or {}


def _quantity(listing: Listing) -> int:
    return int(_item(listing)["fulfillmentAvailability"][0]["quantity"])


def _price(listing: Listing) -> str:
    return str(_item(listing)["offers"][0]["price"]["amount"])


def _summary(listing: Listing) -> str:
    issues = "".join(f" Issue: {issue['message']}" for issue in _item(listing)["issues"])
    return f"Stored: {'buyable' if listing.buyable else 'not buyable'}.{issues}"
