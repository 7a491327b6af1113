"""Setting the application's Login with Amazon credentials."""

from spapi_inbox.admin.sellers.registry import try_again
from spapi_inbox.amazon.errors import LaneFault
from spapi_inbox.amazon.login import Login
from spapi_inbox.domain.lane import Fault
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.notices import SECRET
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.wiring.services import Services


def set_credentials(services: Services, credentials: Credentials) -> str | None:
    """Check them with Amazon, store them, and let every lane with a fault try again.

    Credentials that Amazon refuses are not stored. If it gives no verdict they are, and the
    reason is returned.
    """
    if not (credentials.client_id and credentials.client_secret):
        raise Problem("Both the client id and the client secret are needed.")
    url = services.environment.token_url
    unchecked = None
    try:
        Login(services.transport, url, services.clock, lambda: credentials).token()
    except LaneFault as fault:
        if fault.fault is not Fault.OUTAGE:
            raise Problem(
                "Amazon refuses this client id and secret. Nothing was stored. Copy both from "
                "the application's LWA credentials in the Solution Provider Portal."
            ) from None
        unchecked = str(fault)
    services.store.secrets.set_credentials(credentials)
    services.store.notices.clear(SECRET)
    for lane in services.store.lanes.registered():
        if lane.fault:
            try_again(services, lane)
    return unchecked
