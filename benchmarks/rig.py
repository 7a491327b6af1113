"""The real stack and the baseline on one emulator, each with a simulated Amazon of its own.

The emulator and every function instance are processes. The simulators run in this one.
"""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.baseline import recipe
from benchmarks.baseline_stack import deploy_baseline
from benchmarks.conditions import (
    AMAZON_LATENCY,
    BASELINE,
    PRODUCT,
    SEED,
    SIDES,
    Figures,
    queue_event,
)
from spapi_inbox.domain.lane import Lane, lane_id
from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.sandbox import TOKEN_PATH, default_settings
from spapi_inbox.local.simulator import Simulator, serve
from spapi_inbox.local.stack import client, local_services, local_stack, outputs
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.store.secrets import Credentials

US = find_marketplace("US")
IDLE = "A0IDLE"
FUNCTIONS = ("ingest", "reconcile", "schedule", "publish")


@contextmanager
def rig() -> Iterator["Rig"]:
    amazon = {side: Simulator(seed=SEED, latency=AMAZON_LATENCY) for side in SIDES}
    credentials = Credentials(amazon[PRODUCT].client_id, amazon[PRODUCT].client_secret)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        urls = {side: stack.enter_context(serve(amazon[side])) for side in SIDES}
        endpoints = urls[PRODUCT] + "/{region}", urls[PRODUCT] + TOKEN_PATH
        variables = stack.enter_context(
            local_stack(folder, default_settings(), *endpoints, credentials=credentials)
        )
        yield Rig(variables, amazon, urls[BASELINE], folder / "notes.jsonl")


class Rig:
    def __init__(
        self, variables: dict[str, str], amazon: dict[str, Simulator], url: str, notes: Path
    ) -> None:
        self.variables = variables
        self.amazon = amazon
        self.aws = cache(partial(client, variables))
        self.services = local_services(variables)
        self.saved_at: dict[str, dict[str, float]] = {side: {} for side in SIDES}  # first, by SKU
        self.marked_at: dict[str, dict[str, float]] = {side: {} for side in SIDES}  # by ingest
        self.invocations: defaultdict[tuple[str, str], list[Figures]] = defaultdict(list)
        self._notes = notes
        self._notes_read = 0
        notes.touch()

        stack = outputs(variables, self.services.settings.stack_name)
        baseline_queue = deploy_baseline(self.aws, self.services.settings.max_ingest_concurrency)
        self._queues = {PRODUCT: stack["QueueUrl"], BASELINE: baseline_queue}
        self._functions = {(PRODUCT, name): stack[f"{name.title()}Function"] for name in FUNCTIONS}
        self._functions |= {(BASELINE, name): f"baseline-{name}" for name in recipe.MEGABYTES}
        self._megabytes: dict[tuple[str, str], int] = {}
        # There is no X-Ray daemon here, so the baseline is spared the cost of tracing.
        for_baseline = {
            "AMAZON_URL": url,
            "TOKEN_URL": url + TOKEN_PATH,
            "POWERTOOLS_TRACE_DISABLED": "true",
        }
        for side, name in self._functions:
            self._probe(side, name, for_baseline if side == BASELINE else {})
        self.add_seller(IDLE)
        self.warm(PRODUCT, schedule=1)

    def add_seller(self, seller: str) -> Lane:
        """Register a seller on both sides, with no sweep: only notifications cause reads."""
        tokens = {side: self.amazon[side].add_seller(seller) for side in SIDES}
        grant = {
            "grant_type": "refresh_token",
            "refresh_token": tokens[BASELINE],
            "client_id": self.amazon[BASELINE].client_id,
            "client_secret": self.amazon[BASELINE].client_secret,
        }
        self.aws("secretsmanager").create_secret(
            Name=f"baseline/{seller}", SecretString=json.dumps(grant)
        )
        self.services.store.secrets.set_refresh_token(lane_id(seller, US.region), tokens[PRODUCT])
        return self.services.store.lanes.register(seller, US.region, [US.id], time.time())

    def send(self, side: str, message: dict[str, Any]) -> None:
        self.aws("sqs").send_message(QueueUrl=self._queues[side], MessageBody=json.dumps(message))

    def invoke(self, side: str, function: str, event: object, *, wait: bool = True) -> Any:
        reply = self.aws("lambda").invoke(
            FunctionName=self._functions[side, function],
            Payload=json.dumps(event),
            InvocationType="RequestResponse" if wait else "Event",
        )
        payload = reply["Payload"].read()
        if "FunctionError" in reply:
            raise RuntimeError(f"The {side}'s {function} failed: {payload.decode()}")
        return json.loads(payload or "null")

    def warm(self, side: str, **instances: int) -> None:
        """Start instances of functions, with next to nothing to do.

        The emulator unzips the bundle for each new one, which stalls all its services for seconds.
        """
        for function, count in instances.items():
            events = [self._idle_event(side, function, number) for number in range(count)]
            with ThreadPoolExecutor(count) as callers:
                list(callers.map(partial(self.invoke, side, function), events))
        self.read_notes()
        self.invocations.clear()

    @contextmanager
    def baseline_schedule(self, sellers: list[str]) -> Iterator[None]:
        """The one-minute schedule, starting now."""
        stopped = threading.Event()

        def every_minute() -> None:
            due = time.monotonic()
            while not stopped.wait(due - time.monotonic()):
                for seller in sellers:
                    self.invoke(BASELINE, "reconcile", {"seller": seller}, wait=False)
                due += MINUTE

        thread = threading.Thread(target=every_minute)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def wait_until(self, what: str, condition: Callable[[], object], within: float) -> None:
        """Take in the probes' notes until the condition holds."""
        deadline = time.monotonic() + within
        self.read_notes()
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {within:.0f} seconds for {what}.")
            time.sleep(0.25)
            self.read_notes()

    def read_notes(self) -> None:
        with self._notes.open("rb") as file:
            file.seek(self._notes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._notes_read += sum(map(len, lines))
        for note in map(json.loads, lines):
            if "saved" in note:
                self.saved_at[note["side"]].setdefault(note["saved"], note["at"])
            elif "marked" in note:
                self.marked_at[note["side"]].setdefault(note["marked"], note["at"])
            else:
                self.invocations[note["side"], note["function"]].append(note)

    def memory(self) -> Figures:
        """The peak and the configured size of each of the product's functions that has run."""
        self.read_notes()
        return {
            name: {
                "peak": max(note["megabytes"] for note in notes),
                "size": self._megabytes[PRODUCT, name],
            }
            for name in FUNCTIONS
            if (notes := self.invocations[PRODUCT, name])
        }

    def _idle_event(self, side: str, function: str, number: int) -> object:
        if function == "ingest":
            amazon = self.amazon[side]
            listing = amazon.create(IDLE, US.id, f"{IDLE}-{number}")
            return queue_event([json.dumps(amazon.notification(listing))])
        return {"lane": lane_id(IDLE, US.region), "turn": "-", "seller": IDLE, "Records": []}

    def _probe(self, side: str, name: str, extra: dict[str, str]) -> None:
        function = self._functions[side, name]
        deployed = self.aws("lambda").get_function_configuration(FunctionName=function)
        self._megabytes[side, name] = deployed["MemorySize"]
        variables = deployed.get("Environment", {}).get("Variables", {}) | extra
        variables |= {
            "PYTHONPATH": str(ROOT),
            "PROBE": f"{side} {name} {deployed['Handler'].removesuffix('.handler')}",
            "PROBE_FILE": str(self._notes),
        }
        self.aws("lambda").update_function_configuration(
            FunctionName=function,
            Handler="benchmarks.probe.handler",
            Environment={"Variables": variables},
        )
