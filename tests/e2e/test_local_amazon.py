"""The commands that docs/local.md shows for the local Amazon reach the deployed stack."""

import json
import shlex

import pytest

from spapi_inbox.local.control import SELLER
from spapi_inbox.local.control_server import URL_VARIABLE, serve_controls
from spapi_inbox.local.observer import wait_for
from tests.e2e.deployed import code_blocks

pytestmark = pytest.mark.xdist_group("e2e")


def test_the_stack_follows_what_the_local_amazon_announces(stack, monkeypatch):
    def listing(sku):
        return stack.clean(sku, SELLER)

    with serve_controls(stack.amazon) as url:
        monkeypatch.setenv(URL_VARIABLE, url)
        seller = json.loads(stack.cli("local", "amazon", "add-seller", SELLER, "--json"))
        stack.cli("sellers", "add", SELLER, input=seller["refresh_token"])
        wait_for("the import", lambda: not any(each.running for each in stack.inbox.sweeps(SELLER)))
        assert listing("SKU-000001").buyable

        [shown] = code_blocks("local.md", "The local Amazon", "sh")
        for line in shown.splitlines():
            stack.cli(*shlex.split(line)[1:])

    wait_for("the suppression", lambda: not listing("SKU-000001").buyable)
    assert listing("SKU-000001").item["issues"][0]["message"] == "The brand is missing."
    # The stack has not heard of the late change or of the lost one.
    assert stack.differences(stack.amazon, SELLER, "US") == ["SKU-000002", "SKU-000003"]
