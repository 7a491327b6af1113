"""`health`, the console and exports with 100,000 listings and as many inbox rows. Real time."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from benchmarks.conditions import DOCUMENT_BYTES, PRODUCT, SEED, Figures, peak_megabytes
from benchmarks.rig import US, Rig, rig
from spapi_inbox import Inbox
from spapi_inbox.console.server import create_app
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.kinds.listings.saving import save, showing
from spapi_inbox.kinds.listings.work import LISTING, ListingWork
from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.simulator import Issue, Simulator
from spapi_inbox.local.stack import local_services
from spapi_inbox.notifications.parse import Notification, parse
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.store import Write
from spapi_inbox.store.work import WorkStore
from spapi_inbox.wiring import health
from spapi_inbox.wiring.services import Services

SELLER = "A1SELLER"
ROWS = 100_000
LOADERS = 2
NOT_BUYABLE = 0.05  # the share of listings
RARE_WORD = "Vellum"  # in the title of the last listing only
PROGRAM = Path(sys.executable).with_name("spapi-inbox")


def large(rows: int = ROWS) -> Figures:
    with rig() as stack:
        _load(stack, rows)
        stack.invoke(PRODUCT, "schedule", {})
        browser = create_app(stack.services, "secret").test_client()

        def visit(path: str) -> None:
            if (status := browser.get(f"/secret/{path}").status_code) != 200:
                raise RuntimeError(f"The console answered {status} for /{path}.")

        newest = next(stack.services.store.inbox.summaries(page=1)).notification_id
        jobs = {"health.check": partial(health.check, stack.services)} | {
            f"console /{name}": partial(visit, name + query)
            for name, query in (
                *(("", ""), ("notifications", ""), ("notification", f"?id={newest}")),
                *(("listings", ""), ("listings?view=Not+buyable", "")),
                ("listing", f"?seller={SELLER}&marketplace=US&sku=SKU-000000"),
                *(("holds", ""), ("failures", "")),
            )
        }
        meter = _Meter(stack.services.aws("dynamodb"))
        return {
            "rows": rows,
            "pages": {name: _middle(partial(meter.measure, job)) for name, job in jobs.items()},
            "queries": _queries(Inbox(stack.services), meter, rows),
            "health": _middle(partial(_command, stack, "health")),
            "export": {name: _export(stack, name, rows) for name in ("jsonl", "csv")},
        }


def _queries(inbox: Inbox, meter: "_Meter", rows: int) -> Figures:
    """Pages of the default size and the largest, from the start and the middle, and one search."""
    select = inbox.records("listings").select
    middle = inbox.records("listings").find({"sku": f"SKU-{rows // 2:06}"})[0].cursor

    def page(filters: dict[str, object], after: str | None, limit: int) -> list[str]:
        return [found.as_json() for found in select(filters).page(after, limit).items]

    def search() -> None:
        found = [listing.sku for listing in inbox.listings(search=RARE_WORD.lower())]
        if found != [f"SKU-{rows - 1:06}"]:
            raise RuntimeError(f"The search found {found}.")

    pages = {
        "first": ({}, None, 100),
        "middle": ({}, middle, 100),
        "largest": ({}, middle, 500),
        "problems": ({"problems": True}, middle, 100),
        "not buyable": ({"not_buyable": True}, middle, 100),
        "no match": ({"severity": "INFO"}, None, 100),
        "search": ({"search": RARE_WORD}, None, 100),
    }
    return {
        "pages": {
            name: _middle(partial(meter.measure, partial(page, *how)))
            for name, how in pages.items()
        },
        "search": meter.measure(search),
    }


def _load(stack: Rig, rows: int) -> None:
    """Straight into the table, with no stream: a month's writes at once would only clog it."""
    stack.aws("dynamodb").update_table(
        TableName=stack.services.environment.table, StreamSpecification={"StreamEnabled": False}
    )
    write = partial(_write, stack.variables, stack.add_seller(SELLER))
    with ProcessPoolExecutor(LOADERS, get_context("spawn")) as loaders:
        list(loaders.map(write, (range(first, rows, LOADERS) for first in range(LOADERS))))


def _write(variables: dict[str, str], lane: Lane, numbers: range) -> None:
    services = local_services(variables)
    services.store.table.write_many(_rows(services, lane, numbers))


def _rows(services: Services, lane: Lane, numbers: range) -> Iterator[Write]:
    """What a notification and a read of each listing leave, over 29 days, by the store's code."""
    amazon, chance = Simulator(seed=SEED + numbers.start), random.Random(SEED + numbers.start)
    amazon.add_seller(SELLER)
    writes: list[Write] = []
    recorder: Any = SimpleNamespace(write=lambda *each: writes.extend(each))
    quotas = [queue.quota for queue in services.store.work.queues]
    work = WorkStore(recorder, services.store.types, quotas, services.clock, services.pool)
    for number in numbers:
        sku = f"SKU-{number:06}"
        at = time.time() - 29 * DAY * (1 - number / numbers.stop)
        faults = {"buyable": False, "issues": [Issue()]} if chance.random() < NOT_BUYABLE else {}
        if number == numbers.stop - 1:
            faults["title"] = f"Table lamp with a {RARE_WORD} shade"
        current = amazon.create(SELLER, US.id, sku, size=chance.randint(*DOCUMENT_BYTES), **faults)
        item = current.document(services.settings.datasets)
        ticket = ListingWork(WorkKey(lane.id, LISTING, US.id, sku), 1, lane.first_revision)
        read = showing(ticket, item, View.of(services.settings).digest(item), None, at)
        document = save(services.store.records, read, item, announce=False)
        work.complete(ticket, read, document)
        notification = parse(json.dumps(amazon.notification(current)))
        assert isinstance(notification, Notification)
        yield services.store.inbox.put(f"v1#{number:032x}", notification, SELLER, [read.key], at)
        yield from writes
        writes.clear()


class _Meter:
    """Counts what a DynamoDB client asks for and gets."""

    def __init__(self, dynamodb: Any) -> None:
        self._rows: list[int] = []  # of each call
        dynamodb.meta.events.register("after-call", self._count)

    def measure(self, job: Callable[[], object]) -> Figures:
        self._rows.clear()
        start, cpu = time.perf_counter(), time.process_time()
        job()
        return {
            "seconds": time.perf_counter() - start,
            "cpu": time.process_time() - cpu,
            "calls": len(self._rows),
            "rows": sum(self._rows),
        }

    def _count(self, parsed: dict[str, Any], **_: object) -> None:
        batches = sum(map(len, parsed.get("Responses", {}).values()))
        self._rows.append(batches + parsed.get("ScannedCount", 0) + ("Item" in parsed))


def _middle(measure: Callable[[], Figures]) -> Figures:
    return sorted((measure() for _ in range(3)), key=itemgetter("seconds"))[1]


def _export(stack: Rig, format: str, rows: int) -> Figures:
    with TemporaryDirectory() as folder:
        path = Path(folder, f"listings.{format}")
        figures = _command(stack, "listings", "export", "--output", str(path))
        with path.open("rb") as file:
            if (lines := sum(1 for _ in file)) != rows + (format == "csv"):
                raise RuntimeError(f"The export has {lines:,} lines for {rows:,} listings.")
        return figures | {"file_megabytes": path.stat().st_size / 1e6}


def _command(stack: Rig, *words: str) -> Figures:
    variables = child_variables(stack.variables | {"PYTHONDONTWRITEBYTECODE": ""})
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([PROGRAM, *words], env=variables, stdout=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.02)
    if ended[1]:
        raise RuntimeError(f"`{' '.join(words)}` failed.")
    cpu = ended[2].ru_utime + ended[2].ru_stime
    return {"seconds": time.perf_counter() - start, "cpu": cpu, "megabytes": peak}
