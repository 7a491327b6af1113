"""The local stack together with an Amazon to read: the simulator, or a server of the user's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from spapi_inbox.admin.subscriptions.live import PLACEHOLDER_ACCOUNT
from spapi_inbox.local.simulator import Simulator, serve
from spapi_inbox.local.simulator.subscriptions import partner_source
from spapi_inbox.local.stack import client, local_stack, outputs
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.runtime.loopback import is_loopback
from spapi_inbox.settings import Settings
from spapi_inbox.store.secrets import Credentials

TOKEN_PATH = "/auth/o2/token"


def default_settings() -> Settings:
    """Trust the simulator's application, on both channels."""
    return with_partner_source(Settings(application_ids=(Simulator().application_id,)))


def with_partner_source(settings: Settings) -> Settings:
    """Supply the source that `setup` would, if the settings need one and have none."""
    channels = {wanted.channel for wanted in settings.desired_subscriptions()}
    if settings.partner_event_source or "eventbridge" not in channels:
        return settings
    source = partner_source(PLACEHOLDER_ACCOUNT, settings.application_ids[0])
    return settings.model_copy(update={"partner_event_source": source})


@contextmanager
def simulated_stack(
    directory: Path, settings: Settings, amazon: Simulator
) -> Iterator[dict[str, str]]:
    """A local stack that reads `amazon`, has its credentials, and gets what it sends."""
    credentials = Credentials(amazon.client_id, amazon.client_secret)
    with (
        serve(amazon) as url,
        local_stack(
            directory, settings, url + "/{region}", url + TOKEN_PATH, credentials=credentials
        ) as variables,
        delivering(amazon, variables),
    ):
        yield variables


@contextmanager
def delivering(amazon: Simulator, variables: Mapping[str, str]) -> Iterator[None]:
    """The emulator delivers no partner events, so both channels go straight to the queue."""
    sqs = client(variables, "sqs")
    queue = outputs(variables, variables["SPAPI_INBOX_STACK"])["QueueUrl"]
    amazon.sink = lambda sent: sqs.send_message(QueueUrl=queue, MessageBody=json.dumps(sent))
    try:
        yield
    finally:
        amazon.sink = None


def stack_reading(
    directory: Path, settings: Settings, amazon_url: str
) -> AbstractContextManager[dict[str, str]]:
    """A local stack that calls the server at `amazon_url` in place of Amazon, in every region."""
    if not is_loopback(amazon_url):
        raise Problem(
            "The URL for Amazon must be on this machine, such as http://127.0.0.1:8080, "
            "with no user, query or fragment."
        )
    url = amazon_url.rstrip("/")
    return local_stack(directory, settings, url, url + TOKEN_PATH)
