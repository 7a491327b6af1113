"""Setting the application's Login with Amazon credentials."""

from spapi_inbox.admin.sellers.registry import try_again
from spapi_inbox.amazon.errors import LaneFault
from spapi_inbox.amazon.login import ApplicationRefused, Login
from spapi_inbox.amazon.transport import Transport
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.notices import SECRET
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.wiring.services import Services


def check_credentials(
    credentials: Credentials, token_url: str, transport: Transport, clock: Clock
) -> Login:
    """Log in as the application. A refusal raises `Problem`, and an outage `LaneFault`."""
    login = Login(transport, token_url, clock, lambda: credentials)
    try:
        login.token()
    except ApplicationRefused as refused:
        raise Problem(
            f"Amazon refuses this client id and secret ({refused.code}). Nothing was stored. Copy "
            "both from the SP-API application's LWA credentials in the Solution Provider Portal."
        ) from None
    return login


def set_credentials(services: Services, credentials: Credentials) -> str | None:
    """Check them with Amazon, store them, and let every lane with a fault try again.

    Credentials that Amazon refuses are not stored. If Amazon is down they are, and the
    reason is returned.
    """
    if not (credentials.client_id and credentials.client_secret):
        raise Problem("Both the client id and the client secret are needed.")
    url = services.environment.token_url
    unchecked = None
    try:
        check_credentials(credentials, url, services.transport, services.clock)
    except LaneFault as outage:
        unchecked = str(outage)
    services.store.secrets.set_credentials(credentials)
    services.store.notices.clear(SECRET)
    for lane in services.store.lanes.registered():
        if lane.fault:
            try_again(services, lane)
    return unchecked
