"""Add the pipeline to a CDK app of your own, and get an alert when a listing stops being buyable.

cdk deploy --app "python examples/buyable_alert.py"
"""

from pathlib import Path

from aws_cdk import App, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_sns as sns
from constructs import Construct

from spapi_inbox.cdk import SpapiInbox
from spapi_inbox.settings import Settings, load_settings


class Shop(Stack):
    def __init__(self, scope: Construct, settings: Settings) -> None:
        super().__init__(scope, settings.stack_name)
        inbox = SpapiInbox(self, "Inbox", settings=settings)
        alerts = sns.Topic(self, "Alerts")
        events.Rule(
            self,
            "StoppedBeingBuyable",
            event_bus=inbox.bus,
            event_pattern=events.EventPattern(
                source=["spapi-inbox"],
                detail_type=["Listing Changed"],
                detail={"changes": ["stopped_being_buyable"]},
            ),
            targets=[targets.SnsTopic(alerts)],
        )


if __name__ == "__main__":
    app = App()
    Shop(app, load_settings(Path("spapi-inbox.toml")))
    app.synth()
