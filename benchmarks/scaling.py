"""Everything that a user calls, at a usual size and at ten times that, on the in-memory AWS.

The figure is CPU time, less the stand-in for AWS. Rows read and AWS calls are counted beside it.
"""

import contextlib
import gc
import json
import logging
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.conditions import DOCUMENT_BYTES, Figures
from spapi_inbox import Inbox
from spapi_inbox.console.server import create_app
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.store import turns
from spapi_inbox.wiring import schedule
from tests.doctor.patient import Patient
from tests.triage.queues import Queues
from tests.triage.samples import order, sent
from tests.world import SELLER

SEED = 1009  # no other workload's
USUAL = {"listings": 1_000, "notifications": 300, "troubles": 30, "sellers": 5}
FACTORS = (1, 10)
SKU_SHAPES = ("SKU-{}", "größe {}", "商品/{}", "a#b%{}+c")
FIRST = SKU_SHAPES[0].format(0)

Job = tuple[str, Callable[[], object]]


def scaling() -> Figures:
    log.addHandler(logging.NullHandler())
    jobs: Figures = {}
    for factor in FACTORS:
        with TemporaryDirectory() as folder, contextlib.chdir(folder):
            shop = Shop(**{name: size * factor for name, size in USUAL.items()})
            for name, job in shop.jobs():
                jobs.setdefault(name, []).append(shop.measure(job))
    return {"usual": USUAL, "jobs": jobs}


class Shop(Patient):
    """`troubles` is the number of holds, of dead letters, and of changes to one listing."""

    def __init__(self, listings: int, notifications: int, troubles: int, sellers: int) -> None:
        self._in_command = False
        super().__init__()
        self._notifications, self._troubles = notifications, troubles
        self._chance = random.Random(SEED)
        self._aws_cpu = 0.0
        self.aws.intercept = self._outside_the_measure
        self.aws.sqs = self._queues()
        self._inbox = Inbox(self.services)
        self._browser = create_app(self.services, "secret").test_client()
        self._token = self.amazon.add_seller(SELLER)
        self._skus = [SKU_SHAPES[n % len(SKU_SHAPES)].format(n) for n in range(listings)]
        self.amazon.seed_catalogue(SELLER, "US", self._skus, size=DOCUMENT_BYTES)
        for number in range(1, sellers):
            self.add_seller(f"A{number}OTHER")

    def measure(self, job: Callable[[], object]) -> Figures:
        gc.collect()
        gc.freeze()  # The stand-ins' objects would make each collection as large as they are.
        before = self._meters()
        job()
        return {name: value - before[name] for name, value in self._meters().items()}

    def tick(self) -> None:
        """The rechecks and sweeps that fall due while a command waits are not its work."""
        if not self._in_command:
            super().tick()

    def jobs(self) -> Iterator[Job]:
        """In order: the first ones fill the deployment, and the last ones empty it."""
        yield from self._background()
        for name, job in (*self._reading_commands(), *self._pages(), *self._api()):
            job()  # imports and compiled templates are not part of the job
            yield name, job
        yield from self._changing_commands()

    def _background(self) -> Iterator[Job]:
        yield self._command(f"sellers add {SELLER} --marketplaces US", input=self._token)
        yield "first import", self._finish_work
        yield "full sweep", lambda: (self._inbox.start_sweep(SELLER), self._finish_work())
        self._edit(self._notifications, price="7.50")
        yield "recent sweep", partial(self.run, 16 * MINUTE)
        changed = self._edit(self._notifications, buyable=False, issues=[Issue()])
        yield "ingest", partial(self.notify, *changed)
        yield "reconcile", self._finish_work
        issues = dict.fromkeys(self._skus[: self._notifications], Issue())
        feed = self.amazon.finish_feed(SELLER, "US", issues=issues)
        yield "feed result", lambda: (self.deliver(feed), self._finish_work())
        for number in range(self._troubles):
            self.notify(self.amazon.edit(SELLER, "US", FIRST, quantity=100 + number))
            self.deliver(order(f"order-{number}"), sent(f"held-{number}", SellerId="A9STRANGER"))
            self.aws.sqs.put("dlq", sent(f"dead-{number}"))
            self.aws.sqs.put("rule-dlq", "not json")
            self.run(2)
        yield "publisher", self.events
        yield "schedule", partial(schedule.tick, self.functions["schedule"])
        yield self._with_its_work("subscriptions reconcile --yes")
        lines = (json.dumps(self.amazon.notification(listing)) for listing in changed)
        Path("events.jsonl").write_text("\n".join(lines))

    def _reading_commands(self) -> Iterator[Job]:
        for line in (
            *("explain events.jsonl", "sellers list", "subscriptions status", "sweep status"),
            *(f"listings get {FIRST}", f"listings history {FIRST} --limit 1000"),
            *("listings list", "listings list --json", "listings list --not-buyable"),
            *("listings export --format jsonl", "listings export --format csv"),
            *("inbox list", "inbox list --search absent", "inbox show order-0"),
            *("holds list", "dlq list"),
        ):
            yield self._command(line)
        yield "holds show", self._command(f"holds show {self._a_hold()}")[1]
        yield self._command("health", exits=(0, 1))
        yield self._command("doctor", exits=(0, 1))

    def _pages(self) -> Iterator[Job]:
        for path in (
            *("", "notifications", "notifications?text=absent", "notification?id=order-0"),
            *("listings", "listings?view=Not+buyable", "listings?view=With+warnings"),
            *(f"listing?seller={SELLER}&marketplace=US&sku={FIRST}", "holds", "failures"),
        ):
            yield f"console /{path.partition('?seller')[0]}", partial(self._visit, path)

    def _api(self) -> Iterator[Job]:
        inbox = self._inbox
        listing = inbox.listing(FIRST, seller_id=SELLER)
        assert listing
        yield "Inbox.listing", partial(inbox.listing, FIRST, seller_id=SELLER)
        yield "Inbox.listings", lambda: sum(1 for _ in inbox.listings())
        yield "Inbox.first_listings", inbox.first_listings
        yield "Inbox.history", lambda: list(inbox.history(listing))
        yield "Inbox.sellers", inbox.sellers
        yield "Inbox.sweeps", inbox.sweeps
        yield "Inbox.plan_removal", partial(inbox.plan_removal, SELLER)

    def _changing_commands(self) -> Iterator[Job]:
        """These time the rest of the Python API too: they only print what it returns."""
        secret = self.amazon.client_secret
        yield self._command(f"credentials set --client-id {self.amazon.client_id}", input=secret)
        for sku in self._skus[-self._troubles :]:
            self.notify(self.amazon.delete(SELLER, "US", sku))
        self._finish_work()
        for line in (
            *(f"sellers pause {SELLER}", "listings confirm-deleted --yes", "replay events.jsonl"),
            *(f"listings refresh --seller {SELLER} --yes", "inbox reprocess --since 1d --yes"),
            *("dlq redrive --source dlq --yes", "dlq drop --source rule-dlq --yes"),
        ):
            yield self._command(line)
        yield self._command("holds release --seller A9STRANGER --yes", exits=(0, 1))
        yield self._command("holds drop --seller A9STRANGER --yes")
        yield self._command(f"sellers resume {SELLER}")
        yield self._command("sweep start")
        self._finish_work()
        yield self._with_its_work("subscriptions unsubscribe FEED_PROCESSING_FINISHED --yes")
        yield self._command(f"sellers remove {SELLER} --yes")

    def _command(self, line: str, input: str | None = None, exits: tuple[int, ...] = (0,)) -> Job:
        def run() -> None:
            self._in_command = True
            result = self.cli(*line.split(), input=input)
            self._in_command = False
            if result.exit_code not in exits:
                raise RuntimeError(f"`{line}` failed: {result.output[-500:]}")

        words = line.split()
        shown = words if words[1:2] in (["list"], ["export"]) else words[:2]
        return " ".join(shown).removesuffix(" events.jsonl"), run

    def _with_its_work(self, line: str) -> Job:
        """Workers that a command wakes run while it waits for Amazon, so all their work counts."""
        name, run = self._command(line)
        return name, lambda: (run(), self._finish_work())

    def _visit(self, path: str) -> None:
        if (status := self._browser.get(f"/secret/{path}").status_code) != 200:
            raise RuntimeError(f"The console answered {status} for /{path}.")

    def _edit(self, count: int, **fields: Any) -> list[Any]:
        skus = self._chance.sample(self._skus, count)
        return [self.amazon.edit(SELLER, "US", sku, **fields) for sku in skus]

    def _finish_work(self) -> None:
        def is_finished() -> bool:
            in_line = next(self.services.store.table.query(turns.PARTITION), None)
            return not in_line and not any(sweep.running for sweep in self._inbox.sweeps())

        self.run(2)
        self.run_until(is_finished, within=60 * MINUTE, step=5)

    def _a_hold(self) -> str:
        return str(json.loads(self.cli("holds", "list", "--json").stdout.splitlines()[0])["id"])

    def _queues(self) -> Queues:
        """Queues that hold messages, and that also have the policy which `doctor` checks."""
        queues = Queues(self.clock)
        depths = queues.get_queue_attributes

        def attributes(**request: Any) -> Any:
            described = self.parts.get_queue_attributes(**request)["Attributes"]
            return {"Attributes": depths(**request)["Attributes"] | described}

        queues.get_queue_attributes = attributes
        return queues

    def _meters(self) -> dict[str, float]:
        return {
            "seconds": time.process_time() - self._aws_cpu,
            "calls": self.aws.calls.total(),
            "rows": self.aws.dynamodb.items_read,
        }

    def _outside_the_measure(self, *call: Any) -> Any:
        start = time.process_time()
        try:
            return call[-1]()
        finally:
            self._aws_cpu += time.process_time() - start
