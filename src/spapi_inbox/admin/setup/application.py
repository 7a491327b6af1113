"""The first step, before any stack exists: check the credentials and find the partner source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from botocore.exceptions import ClientError

from spapi_inbox.admin.setup.credentials import check_credentials
from spapi_inbox.admin.subscriptions.destinations import partner_destination
from spapi_inbox.amazon.client import Client
from spapi_inbox.amazon.notifications import NotificationsApi
from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.amazon.transport import Transport
from spapi_inbox.domain.marketplaces import REGIONS
from spapi_inbox.runtime.aws import AwsClients, error_code
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.environment import PREFIX, Environment
from spapi_inbox.runtime.errors import BadInput, Problem
from spapi_inbox.runtime.loopback import is_loopback
from spapi_inbox.runtime.telemetry import Meter
from spapi_inbox.settings import Settings
from spapi_inbox.store.secrets import Credentials

_HTTPS = re.compile(r"https://[^@\\\s/][^@\\\s]*")  # with a host and no user


@dataclass(frozen=True)
class AmazonUrls:
    amazon_endpoint: str
    token_url: str


@dataclass(frozen=True)
class PartnerSource:
    name: str
    has_bus: bool  # it has an event bus that this stack did not create

    @property
    def application_id(self) -> str:
        return self.name.rpartition("/")[2]


def amazon_urls(variables: Mapping[str, str], deployed: Environment | None) -> AmazonUrls:
    """From the variables, else as the stack was deployed, else Amazon's own."""
    urls = {}
    for field in ("amazon_endpoint", "token_url"):
        variable = PREFIX + field.upper()
        urls[field] = variables.get(variable) or getattr(deployed or Environment, field)
        if not (_HTTPS.fullmatch(urls[field]) or is_loopback(urls[field])):
            raise Problem(f"{variable} must be an https URL, or an http one on this machine.")
    return AmazonUrls(**urls)


def sign_in(
    credentials: Credentials, urls: AmazonUrls, region: str, transport: Transport, clock: Clock
) -> NotificationsApi:
    """The application's own API in an SP-API region, once Amazon has accepted its credentials."""
    if region not in REGIONS:
        raise BadInput(f"There is no SP-API region {region!r}. Use one of {', '.join(REGIONS)}.")
    login = check_credentials(urls.token_url, transport, clock, credentials)
    endpoint = urls.amazon_endpoint.replace("{region}", region)
    return NotificationsApi(Client(transport, endpoint, login, Pacer(clock), clock, Meter()), clock)


def find_partner_source(
    api: NotificationsApi, aws: AwsClients, deployed: Settings | None
) -> PartnerSource:
    """The source for the caller's AWS account and region. Amazon makes it if there is none."""
    events = aws("events")
    account_id = aws("sts").get_caller_identity()["Account"]
    destination = partner_destination(api, api.destinations(), account_id, events.meta.region_name)
    name = str(destination.partner_source)
    if deployed and deployed.partner_event_source == name:
        return PartnerSource(name, has_bus=deployed.existing_partner_bus)
    try:
        events.describe_event_bus(Name=name)
    except ClientError as error:
        if error_code(error) != "ResourceNotFoundException":
            raise
        return PartnerSource(name, has_bus=False)
    return PartnerSource(name, has_bus=True)
