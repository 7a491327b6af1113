"""What each side uses, counted in simulated time. `prices.bill` turns that into dollars."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.accounts import BaselineAccount, ProductAccount
from benchmarks.baseline import recipe
from benchmarks.baseline_stack import create_tables
from benchmarks.conditions import BASELINE, BATCH, PRODUCT, SEED, Figures, queue_event
from benchmarks.prices import MILLION, Item, write_units
from spapi_inbox.kinds.listings.api import GET, SEARCH
from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.sandbox import default_settings
from spapi_inbox.local.stack import client
from spapi_inbox.local.toolkit import cdk_variables
from spapi_inbox.project import ROOT
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE, Clock
from spapi_inbox.runtime.telemetry import UNITS
from spapi_inbox.store import change_log
from spapi_inbox.store.table import ABSENT, Key, Table, Write

SELLER, SECOND_SELLER = "A1SELLER", "A2SELLER"
LISTINGS, DOCUMENT_BYTES = 10_000, 4_096
BURST, TRICKLE, TRICKLE_RATE = 4_000, 300, 0.1
SPELL = 2 * HOUR  # outlasts the trickle and its last recheck
MONTH = 30 * DAY
IDLE_POLLS = 5 * MONTH / 20  # Lambda keeps five long polls of 20 seconds open on an empty queue
BASELINE_FIXED = {Item.KEYS: 1, Item.SECRETS: 1, Item.ALARMS: 1}  # the alarm is on its DLQ

Side = ProductAccount | BaselineAccount
Usage = dict[str, float]


def cost() -> Figures:
    resources = list(_template()["Resources"].values())
    megabytes, cpu_per_call = _megabytes(resources), cpu_per_aws_call()
    return {
        "megabytes": megabytes,
        "cpu_per_call": cpu_per_call,
        "log_write_units": log_write_units(ProductAccount(megabytes, cpu_per_call)),
        PRODUCT: usage_of(ProductAccount(megabytes, cpu_per_call), _fixed(resources)),
        BASELINE: usage_of(BaselineAccount(recipe.MEGABYTES, cpu_per_call), BASELINE_FIXED),
    }


def lambda_conditions() -> tuple[dict[str, int], float]:
    """Each function's memory as deployed, and the CPU time of one call to AWS."""
    return _megabytes(list(_template()["Resources"].values())), cpu_per_aws_call()


def backlog(notifications: int = 10_000, listings: int = 1_000) -> Figures:
    """The reads that Amazon sees, up to the first recheck, once the backlog is in the table."""
    figures = {}
    for side, kind in ((PRODUCT, ProductAccount), (BASELINE, BaselineAccount)):
        account = kind(dict.fromkeys(("ingest", "reconcile", "schedule", "publish"), 1769), 0)
        figures[side] = _clear_backlog(account, notifications, listings)
    return figures


def log_write_units(account: ProductAccount, changes: int = BURST) -> float:
    """What the change log adds to each change of a burst: its rows' writes and later deletion.

    The stream has one shard here, so no publisher pays for losing a race.
    """
    skus = account.stock(SELLER, changes, DOCUMENT_BYTES)
    account.run(10 * MINUTE)
    rows = account.aws.dynamodb.rows
    before = set(rows)
    account.clock.spawn(partial(_burst, account, random.Random(SEED).sample(skus, changes)))
    account.run(10 * MINUTE)
    added = [rows[key] for key in rows.keys() - before if key[0] == change_log.PARTITION]
    return 2 * sum(write_units(None, row, transactional=False) for row in added) / changes


def usage_of(account: Side, fixed: Mapping[Item, int]) -> dict[str, Usage]:
    """For a month of idling, a month of one more seller, and a million notifications."""
    skus = account.stock(SELLER, LISTINGS, DOCUMENT_BYTES)
    account.run(2 * HOUR)
    idle = _idle_month(account)
    account.stock(SECOND_SELLER, LISTINGS, DOCUMENT_BYTES)
    account.run(2 * HOUR)
    further = _combined((1, _idle_month(account)), (-1, idle), (1, {Item.SECRETS: 1}))
    changed = random.Random(SEED).sample(skus, BURST + TRICKLE)
    quiet = _used(account, SPELL)
    return {
        "burst": _per_million(account, quiet, _burst, changed[:BURST]),
        "trickle": _per_million(account, quiet, _trickle, changed[BURST:]),
        "idle": _combined(
            (1, idle), (1, fixed), (1, {Item.SECRETS: 1, Item.SQS_REQUESTS: IDLE_POLLS})
        ),
        "further_seller": further,
    }


def _idle_month(account: Side) -> Usage:
    stored = account.aws.dynamodb.stored_bytes
    day = _used(account, DAY)
    day[Item.TABLE_BYTE_MONTHS] += stored * DAY / MONTH
    return _combined((MONTH / DAY, day))


def _per_million(
    account: Side, quiet: Usage, send: Callable[[Side, list[str]], None], skus: list[str]
) -> Usage:
    """The extra over the quiet spell of a day before, which had the same sweeps."""
    account.run(DAY - SPELL)
    account.clock.spawn(partial(send, account, skus))
    busy = _used(account, SPELL)
    scale = MILLION / len(skus)
    return _combined((scale, busy), (-scale, quiet))


def _burst(account: Side, skus: list[str]) -> None:
    for batch in chunks(skus, BATCH):
        account.receive([_change(account, sku) for sku in batch])


def _trickle(account: Side, skus: list[str]) -> None:
    chance = random.Random(SEED)
    for sku in skus:
        account.clock.sleep(chance.expovariate(TRICKLE_RATE))
        account.receive([_change(account, sku)])


def _change(account: Side, sku: str) -> Any:
    """Every notification is of a real change, so each is saved and published."""
    quantity = account.amazon.listing(SELLER, "US", sku).quantity + 1
    return account.amazon.notification(account.amazon.edit(SELLER, "US", sku, quantity=quantity))


def _used(account: Side, seconds: float) -> Usage:
    """Rows that are added live for a month, and logs for as long as the settings say."""
    before, stored = dict(account.usage), account.aws.dynamodb.stored_bytes
    account.run(seconds)
    usage = _combined((1, account.usage), (-1, before))
    months = account.services.settings.log_retention_days * DAY / MONTH
    return usage | {
        Item.TABLE_BYTE_MONTHS: account.aws.dynamodb.stored_bytes - stored,
        Item.LOG_BYTE_MONTHS: usage[Item.LOG_BYTES] * months,
    }


def _combined(*terms: tuple[float, Mapping[Any, float]]) -> Usage:
    items = dict.fromkeys(item for _, usage in terms for item in usage)
    return {item: sum(factor * usage.get(item, 0) for factor, usage in terms) for item in items}


def _clear_backlog(account: Side, notifications: int, listings: int) -> int:
    skus = account.stock(SELLER, listings, DOCUMENT_BYTES)
    account.run(HOUR)
    chance = random.Random(SEED)
    names = [*skus, *chance.choices(skus, k=notifications - listings)]
    chance.shuffle(names)
    before = _reads(account)
    with account.stopped_clock():
        for batch in chunks(names, BATCH):
            account.handle_queue(queue_event([json.dumps(_change(account, sku)) for sku in batch]))
    account.run_until(account.is_clean, within=6 * MINUTE)
    return _reads(account) - before


def _reads(account: Side) -> int:
    return sum(account.amazon.count(operation.name) for operation in (SEARCH, GET))


def _template() -> Any:
    """The stack as it goes to AWS."""
    settings = default_settings()
    with TemporaryDirectory() as folder:
        context = json.loads((ROOT / "cdk.json").read_bytes())["context"]
        context["settings"] = settings.model_dump_json(exclude_defaults=True)
        cdk = {"CDK_OUTDIR": folder, "CDK_CONTEXT_JSON": json.dumps(context)}
        variables = cdk_variables(Path(folder), cdk)
        subprocess.run([sys.executable, ROOT / "app.py"], env=variables, check=True)
        return json.loads(Path(folder, f"{settings.stack_name}.template.json").read_bytes())


def _megabytes(resources: list[Any]) -> dict[str, int]:
    functions = [r["Properties"] for r in resources if r["Type"] == "AWS::Lambda::Function"]
    return {each["Handler"].split(".")[1]: each["MemorySize"] for each in functions}


def _fixed(resources: list[Any]) -> dict[Item, int]:
    """Metrics are not resources: each one that the functions can emit is counted as always on."""
    count = Counter(resource["Type"].removeprefix("AWS::") for resource in resources)
    alarms = [r["Properties"] for r in resources if r["Type"] == "AWS::CloudWatch::Alarm"]
    watched = [sum("MetricStat" in each for each in alarm.get("Metrics", ())) for alarm in alarms]
    return {
        Item.METRICS: len(UNITS),
        Item.ALARMS: sum(max(metrics, 1) for metrics in watched),
        Item.COMPOSITE_ALARMS: count["CloudWatch::CompositeAlarm"],
        Item.DASHBOARDS: count["CloudWatch::Dashboard"],
        Item.KEYS: count["KMS::Key"],
        Item.SECRETS: count["SecretsManager::Secret"],
    }


def cpu_per_aws_call(calls: int = 300) -> float:
    """What botocore spends on a transaction of two rows."""
    with TemporaryDirectory() as folder, emulator(Path(folder)) as aws:
        dynamodb = client(aws, "dynamodb")
        create_tables(dynamodb)
        table = Table(dynamodb, recipe.TABLE, Clock(), random.Random(SEED))
        row = {f"field{number}": "x" * 40 for number in range(10)}
        start = time.process_time()
        for call in range(calls):
            table.write(*(Write(Key(str(call), sk), row, condition=ABSENT) for sk in "ab"))
        return (time.process_time() - start) / calls
