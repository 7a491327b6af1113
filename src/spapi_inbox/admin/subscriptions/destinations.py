"""The stack's two destinations. Amazon keeps destinations apart for each SP-API region."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from spapi_inbox.admin.subscriptions.removal import application_api
from spapi_inbox.amazon.notifications import Destination, NotificationsApi
from spapi_inbox.notifications.types import Channel
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.subscriptions.plan import destination_target
from spapi_inbox.wiring.services import Services


@dataclass
class Destinations:
    """The application's destinations in one SP-API region."""

    services: Services
    region: str
    queue_arn: str
    api: NotificationsApi
    known: list[Destination]

    @classmethod
    def read(
        cls, services: Services, region: str, queue_arn: str, deadline: float = inf
    ) -> "Destinations":
        api = application_api(services, region, deadline)
        return cls(services, region, queue_arn, api, api.destinations())

    def ours(self, channel: Channel) -> Destination | None:
        if channel == "sqs":
            return next((each for each in self.known if each.queue_arn == self.queue_arn), None)
        wanted = self._target(channel), self._aws_region
        return next((d for d in self.known if (d.partner_source, d.aws_region) == wanted), None)

    def describe(self, id: str) -> str:
        return next((str(each) for each in self.known if each.id == id), id)

    def ensure(self, channel: Channel) -> None:
        """Create the destination if need be, and store its id for the daily check."""
        destination = self.ours(channel)
        if destination is None:
            destination = self._create(channel)
            self.known.append(destination)
        if destination != self.ours(channel):
            raise Problem(
                f"Amazon's destination is {destination}, which is not the deployed "
                "partner_event_source. Correct that setting and deploy."
            )
        target = self._target(channel)
        self.services.store.subscriptions.put_destination(self.region, target, destination.id)

    def _create(self, channel: Channel) -> Destination:
        if channel == "sqs":
            # Names are unique in an application, which may serve stacks in many accounts.
            name = f"{self.services.environment.name}-{zlib.crc32(self.queue_arn.encode()):08x}"
            return self.api.create_destination(name, {"sqs": {"arn": self.queue_arn}})
        account_id = self._target(channel).split("/")[2]
        return partner_destination(self.api, self.known, account_id, self._aws_region)

    def _target(self, channel: Channel) -> str:
        services = self.services
        return destination_target(channel, services.settings, services.environment.queue_url)

    @property
    def _aws_region(self) -> str:
        return self.queue_arn.split(":")[3]  # a function reads only queues of its own region


def partner_destination(
    api: NotificationsApi, known: Iterable[Destination], account_id: str, aws_region: str
) -> Destination:
    """Find or create the EventBridge destination of an AWS account and region."""
    of_account = [each for each in known if each.account_id == account_id]
    if found := next((each for each in of_account if each.aws_region == aws_region), None):
        return found
    resource = {"eventBridge": {"accountId": account_id, "region": aws_region}}
    try:
        return api.create_destination(f"eventbridge-{account_id}-{aws_region}", resource)
    except Problem as problem:
        if not of_account:
            raise
        raise Problem(
            f"This AWS account's EventBridge destination is in {of_account[0].aws_region}, and "
            f"Amazon gave no second one in {aws_region}. Deploy in {of_account[0].aws_region} or "
            f"in another account. {problem}"
        ) from None
