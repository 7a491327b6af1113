"""Faults at the AWS client and at HTTP, and the delays that let actors overtake each other."""

from collections import Counter
from contextlib import suppress

from botocore.exceptions import ClientError, ReadTimeoutError

from spapi_inbox.amazon.transport import TIMEOUT
from spapi_inbox.runtime.aws import AWS_CONFIG
from tests.faults.long_faults import LONG_FAULTS
from tests.faults.verdicts import GRACE
from tests.world.dynamodb import aws_error

SDK_ATTEMPTS = AWS_CONFIG.retries["total_max_attempts"]
WRITES = ("put_item", "update_item", "delete_item", "transact_write_items")

# The chance of each fault at each opportunity, in a schedule that has it.
AT_ANY_CALL = {
    "crash before a call": 0.006,
    "crash after a call": 0.006,
    "crash with a call in flight": 0.004,
    "stall": 0.015,
}
AT_AWS = {"response lost": 0.03, "throttling": 0.03, "AWS 5xx": 0.02}
AT_AMAZON = {
    "Amazon 429": 429,
    "Amazon 500": 500,
    "Amazon 503": 503,
    "Amazon timeout": "timeout",
    "Amazon drops the connection": "drop",
    "Amazon answers HTML": "not_json",
    "Amazon answers {}": "empty",
    "Amazon answers for another SKU": "other_sku",
    "Amazon answers for another marketplace": "other_marketplace",
    "Amazon answers with an earlier version": "stale",
    "Amazon answers with summaries only": "partial",
    "Amazon answers with no summary": "no_summary",
}
CHANCES = (
    AT_ANY_CALL
    | AT_AWS
    | dict.fromkeys(AT_AMAZON, 0.04)
    | {
        "transaction conflict": 0.08,
        "transaction throttled": 0.05,
        "unprocessed keys": 0.3,
        "short page": 0.2,
        "stale index": 0.4,
        "event refused": 0.4,
        "lost wake-up": 0.25,
        "execution runs twice": 0.4,
        "lease expires": 0.3,
        "invoke throttled": 0.15,
        "little time left": 0.15,
        "cold start": 0.2,
        "duplicate": 0.4,
        "reordering": 0.3,
        "delete lost": 0.15,
        "notification lost": 0.2,
        "stream redelivers": 0.3,
        "inbox row expired": 0.3,
        "inbox row removed": 0.3,
        "Amazon lags": 0.4,
        "token expires": 0.05,
        "edit during a read": 0.25,
    }
)
# Only the change log's schedules have these.
LOG_CHANCES = {"crash within a page": 0.3, "a batch is kept unpublished": 0.05}
LOG_KINDS = (
    *LOG_CHANCES,
    "publishers race",
    "the stream drops a record",
    "a cursor expires",
    "a seller is removed",
    "a marketplace is removed",
    "a removal is interrupted",
    "a seller or marketplace is added again",
)
# Faults that follow from others, or that a schedule puts in by itself.
OTHERS = (
    "Lambda's deadline",
    "two workers on a lane",
    "false 404",
    "token revoked",
    "a listing that can't be read",
    "a hot key",
)
# What must also happen in a run, or a check would pass for want of anything to check.
REACHED = (
    "a superseded read of a hot key is saved",
    "a false answer is believed, within the limits",
    "operator confirms deletions",
    *(f"verdict checked: {trouble}" for trouble in GRACE),
)
# Only the schedules with all four kinds have these.
OF_KINDS = (
    *(f"every notification is lost: {kind}" for kind in ("inventory", "order", "offers")),
    *(f"one kind is answered {status}" for status in (403, 429)),
)
COMMANDS = ("operator refreshes", "operator starts a sweep", "operator pauses and resumes")
KINDS = (*CHANCES, *OTHERS, *LONG_FAULTS, *COMMANDS, *REACHED, *LOG_KINDS, *OF_KINDS)


class Killed(BaseException):
    """The process is gone. No handler in the code under test can catch this and carry on."""


class Chaos:
    def __init__(self, clock, rng, share):
        """Each schedule has only a `share` of the faults: together they hide each other."""
        self.fired = Counter()
        self.trace = []
        self.dynamodb_down = None  # or how each attempt fails: "AWS 5xx" or "hang"
        self._clock = clock
        self._rng = rng
        self._chances = {kind: p for kind, p in CHANCES.items() if rng.random() < share}
        self._streak = None, 0

    def add(self, chances):
        self._chances |= chances

    def calm(self):
        self._chances = {}

    def note(self, *what):
        self.trace.append((self._clock.now(), *what))

    def count(self, kind, *where):
        self.fired[kind] += 1
        self.note(kind, *where)

    def strikes(self, kind, *where):
        if kind not in self._chances or self._rng.random() >= self._chances[kind]:
            return False
        self.count(kind, *where)
        return True

    def one_of(self, kinds, *where):
        """Now and then a fault comes many times running, which is what exhausts retries."""
        if not self._chances:
            return None
        kind, left = self._streak
        if left and kind in kinds:
            self._streak = kind, left - 1
            self.count(kind, *where)
            return kind
        kind = next((kind for kind in kinds if self.strikes(kind, *where)), None)
        if kind and self._rng.random() < 0.1:
            self._streak = kind, self._rng.randint(2, 8)
        return kind

    def index_lag(self):
        return self._rng.choice((0.3, 2, 20)) if self.strikes("stale index") else 0

    def call(self, process, operation, proceed, longest_delay):
        """Any call: it takes time there and back, and the caller may die at any point."""
        rng, where = self._rng, (process, operation)
        process.pause(rng.random() * longest_delay)
        if self._chances:
            if self.strikes("stall", *where):
                process.pause(rng.choice((1, 3, 10, 70)))
            if self.strikes("crash before a call", *where):
                process.kill()
            if self.strikes("crash with a call in flight", *where):
                process.dead = True
                self._clock.sleep(rng.uniform(0, 5))
        try:
            return proceed()
        finally:
            if self.strikes("crash after a call", *where):
                process.kill()
            process.pause(rng.random() * longest_delay)

    def aws(self, process, service, operation, request, proceed):
        """What botocore makes of a call: it repeats throttles, 5xx and timeouts, and no others."""
        if isinstance(process, str) or operation == "get_paginator":
            return proceed()  # the operator
        committed = []

        def serve():
            # A transaction that comes again with its token succeeds and writes nothing.
            if not (committed and operation == "transact_write_items"):
                committed.append(self._serve(process, operation, request, proceed))
            return committed[-1]

        for attempt in range(SDK_ATTEMPTS):
            down = self.dynamodb_down if service == "dynamodb" else None
            fault = down or self.one_of(AT_AWS, process, operation)
            if fault is None:
                return self.call(process, operation, serve, 0.02)
            if fault == "response lost":
                with suppress(ClientError):
                    self.call(process, operation, serve, 0.02)
            if fault in ("response lost", "hang"):
                process.pause(AWS_CONFIG.read_timeout)
                error = ReadTimeoutError(endpoint_url=service)
            else:
                error = aws_error(
                    "ThrottlingException" if fault == "throttling" else "InternalError"
                )
            process.pause(self._rng.random() * 0.1 * 2**attempt)
        raise error

    def amazon(self, process, simulator, request, watch):
        """One HTTP request. `watch` sees the response at the moment when Amazon makes it."""

        def serve():
            if self.strikes("token expires"):
                simulator.expire_access_tokens()
            kind = self.one_of(AT_AMAZON, process)
            if kind is None:
                return watch(simulator.handle(*request))
            # The simulator spares these two unless they are named.
            _, url, headers, _ = request
            named = "token" if url.endswith("/token") else None if headers else "download"
            fault = simulator.inject(AT_AMAZON[kind], operation=named)
            try:
                return watch(simulator.handle(*request))
            finally:
                fault.clear()
                self.fired[kind] -= not fault.hits  # not every fault suits every operation

        try:
            return self.call(process, "HTTP", serve, 0.3)
        except TimeoutError:
            process.pause(2 * TIMEOUT.read_timeout)  # the transport tries twice
            raise

    def _serve(self, process, operation, request, proceed):
        if not self._chances:
            return proceed()
        if operation == "transact_write_items":
            if kind := self.one_of(("transaction conflict", "transaction throttled"), process):
                reasons = [{"Code": "None"} for _ in request["TransactItems"]]
                code = "TransactionConflict" if "conflict" in kind else "ThrottlingError"
                self._rng.choice(reasons)["Code"] = code
                raise aws_error("TransactionCanceledException", CancellationReasons=reasons)
        elif operation in WRITES and self.one_of(("transaction conflict",), process, operation):
            raise aws_error("TransactionConflictException")
        elif operation == "query" and self.strikes("short page"):
            request["Limit"] = 1
        elif operation.startswith("batch_"):
            return self._part_of_batch(request, proceed)
        return proceed()

    def _part_of_batch(self, request, proceed):
        ((table, whole),) = request["RequestItems"].items()
        reading = isinstance(whole, dict)
        first, *rest = whole["Keys"] if reading else whole
        if not rest or not self.strikes("unprocessed keys"):
            return proceed()

        def part(items):
            return {table: whole | {"Keys": items} if reading else items}

        request["RequestItems"] = part([first])
        try:
            return proceed() | {"UnprocessedKeys" if reading else "UnprocessedItems": part(rest)}
        finally:
            request["RequestItems"] = {table: whole}
