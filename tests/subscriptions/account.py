"""A world with a queue ARN and a partner source, and the command line aimed at it."""

import json

from typer.testing import CliRunner

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.cli.main import app
from spapi_inbox.local.simulator.subscriptions import partner_source
from tests.world import APPLICATION, SELLER, World

SOURCE = partner_source("000000000000", APPLICATION)
QUEUE = "arn:aws:sqs:us-east-1:000000000000:spapi-inbox"


class Account(World):
    def __init__(self, **settings):
        super().__init__(latency=0.01, **settings)
        self.outputs = {"QueueArn": QUEUE}

    def deploy(self, **settings):
        super().deploy(**{"partner_event_source": SOURCE} | settings)

    def cli(self, *arguments, input=None):
        def find(stack):
            return Deployment(stack, self.outputs, self.services)

        return CliRunner().invoke(app, arguments, input=input, obj=find, catch_exceptions=False)

    def reconcile(self, *options):
        return self.cli("subscriptions", "reconcile", "--yes", *options)

    def rows(self, *arguments, by):
        lines = self.cli(*arguments, "--json").stdout.splitlines()
        return {row[by]: row for row in map(json.loads, lines)}

    def live(self, type=None, seller=SELLER):
        found = self.amazon.subscriptions.live.values()
        return [each for each in found if each.seller_id == seller and type in (None, each.type)]
