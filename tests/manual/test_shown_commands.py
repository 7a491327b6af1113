"""Each example in the help and in the docs succeeds against a deployment that has what it names."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.doctor.patient import Patient
from tests.manual.command_table import ROOT, commands
from tests.triage.queues import Queues
from tests.triage.samples import order

SELLER = "A1EXAMPLE"
# These start processes, serve until stopped or need the partner source: other tests run them.
ELSEWHERE = ("demo", "local", "invoke", "console", "setup")
TEXTS = [
    *(command.help for _, command in commands()),
    *(
        block
        for page in ("commands", "feeds", "notifications", "triage")
        for block in re.findall(
            r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.DOTALL
        )
    ),
]
SHOWN = sorted(
    {
        line.strip()
        for text in TEXTS
        for line in re.findall(r"(?m)^ *spapi-inbox ([^|#\n]*)", text)
        if not line.startswith(ELSEWHERE)
    }
)


@pytest.mark.parametrize("line", SHOWN)
def test_a_command_that_is_shown_succeeds(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deployment = Patient()
    if not line.startswith("doctor"):
        deployment.aws.sqs = Queues(deployment.clock)
    amazon = deployment.amazon
    deployment.add_seller(SELLER, ["US", "CA", "DE"], sweeps=False)
    deployment.reconcile()
    deployment.notify(*(amazon.create(SELLER, "US", sku) for sku in ("LAMP-01", "LAMP 01/red")))
    deployment.deliver(order("NOTIFICATION_ID", SellerId=SELLER))
    deployment.deliver(amazon.finish_feed(SELLER, "US"))
    if line.startswith("inventory"):
        deployment.deploy(subscriptions={"fba_inventory": True})
        deployment.deliver(amazon.stock_notification(amazon.set_stock(SELLER, "US", "LAMP-01")))
    if line.startswith("offers"):
        deployment.deploy(subscriptions={"offers": True})
        asin = amazon.create(SELLER, "US", "SHADE", asin="B00EXAMPLE").asin
        deployment.deliver(amazon.offers_notification(amazon.change_offers(SELLER, "US", asin)))
    if line.startswith("orders"):
        deployment.deploy(subscriptions={"orders": True})
        deployment.deliver(amazon.orders.notification(amazon.orders.place(SELLER, "US")))
    deployment.run(5)
    Path("events").symlink_to(ROOT / "events")
    Path("saved.jsonl").write_text(json.dumps(order("saved")))
    Path("credentials.json").write_text(
        json.dumps({"client_id": amazon.client_id, "client_secret": amazon.client_secret})
    )

    command, _, file = line.partition(" < ")
    words = [each for word in shlex.split(command) for each in _expanded(word)]
    given = (
        Path(file).read_text()
        if file
        else deployment.services.store.secrets.refresh_token(f"{SELLER}/na")
    )
    if "--oauth-code" in words:
        given = amazon.accounts.issue_code(given, deployment.clock.now())
    result = deployment.cli(*words, input=given)
    assert result.exit_code == 0, result.output


def _expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]
