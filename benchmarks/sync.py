"""`sync` between the emulator and a PostgreSQL server on this machine. Real time."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from benchmarks.conditions import PRODUCT, SEED, Figures
from benchmarks.freshness import Stream, _play, _warm_up, percentile
from benchmarks.large import PROGRAM, ROWS, SELLER, _command, _load
from benchmarks.rig import US, Rig, rig
from spapi_inbox.domain.lane import lane_id
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.local.emulator import child_variables
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.store.change_log import LogEntry
from tests.sync.postgres import postgres

ARRIVALS = Stream("A1SYNCED", 5, 60)
CHANGED_SHARES = (0, 0.01, 0.1)  # of the catalogue, for each catch-up
LOOK_SECONDS = 0.05


def first_sync(rows: int = ROWS) -> Figures:
    """Every listing into an empty database, then catching up with a few changes at a time."""
    with rig() as stack, postgres() as server:
        _load(stack, rows)
        url = server.new_schema()
        servers = {"emulator_cpu": _emulator(), "postgres_cpu": server.pid}

        def sync(expected: int) -> Figures:
            before = {name: _cpu_seconds(pid) for name, pid in servers.items()}
            with psycopg.connect(url, autocommit=True) as database:
                started = _one(database, "SELECT pg_current_xact_id()::text")
                figures = _command(stack, "sync", url)
                figures |= {name: _cpu_seconds(pid) - before[name] for name, pid in servers.items()}
                newer = "SELECT count(*) FROM spapi_listings WHERE xmin::text::bigint > %s"
                if (written := _one(database, newer, started)) != expected:
                    raise RuntimeError(f"sync wrote {written:,} listings, not {expected:,}.")
            return figures | {"listings": expected}

        def catch_up(changes: int) -> Figures:
            _log_changes(stack, random.Random(SEED).sample(range(rows), changes))
            return sync(changes)

        first = sync(rows)
        return {"first": first, "catch_up": [catch_up(int(rows * n)) for n in CHANGED_SHARES]}


def freshness(stream: Stream = ARRIVALS) -> Figures:
    """From the queue until another connection sees the listing's row."""
    with rig() as stack, postgres() as server, ThreadPoolExecutor(1) as sender:
        url = server.new_schema()
        stack.add_seller(stream.seller)
        _warm_up(stack, lanes=1)
        with _following(stack, url), psycopg.connect(url, autocommit=True) as database:
            sending = sender.submit(_play, stack, (stream,), (PRODUCT,))
            seen: dict[str, float] = {}
            deadline = time.time() + stream.seconds + 2 * MINUTE
            while not (sending.done() and seen.keys() >= sending.result()[stream.seller].keys()):
                if time.time() > deadline:
                    raise TimeoutError("Some listings never reached the database.")
                skus = database.execute("SELECT sku FROM spapi_listings").fetchall()
                seen = dict.fromkeys((sku for (sku,) in skus), time.time()) | seen
                time.sleep(LOOK_SECONDS)
        delays = [seen[sku] - at for sku, at in sending.result()[stream.seller].items()]
        return {
            "per_second": stream.per_second,
            "count": len(delays),
            "median": percentile(delays, 0.5),
            "p99": percentile(delays, 0.99),
        }


@contextmanager
def _following(stack: Rig, url: str) -> Iterator[None]:
    command, variables = [PROGRAM, "sync", url, "--follow"], child_variables(stack.variables)
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            if "written" not in (line := process.stderr.readline()):
                raise RuntimeError(line)
            yield
        finally:
            process.terminate()


def _log_changes(stack: Rig, numbers: list[int]) -> None:
    """What the publisher would append for these listings. The table's stream is off."""
    lane = lane_id(SELLER, US.region)
    entries = (LogEntry(LISTING, lane, US.id, f"SKU-{number:06}") for number in numbers)
    for batch in chunks(entries, 100):
        stack.services.store.change_log.append(batch, time.time())


def _one(database: psycopg.Connection, query: str, *values: object) -> int:
    [(value,)] = database.execute(query, values).fetchall()
    return int(value)


def _children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def _emulator() -> int:
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in _children(os.getpid())}
    [pid] = [pid for pid, command in commands.items() if b"ministack" in command]
    return pid


def _cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, living or ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return own + sum(map(_cpu_seconds, _children(pid)))
    return 0
