"""Setting the application's Login with Amazon credentials."""

from collections.abc import Callable

from spapi_inbox.amazon.errors import LaneFault
from spapi_inbox.amazon.login import ApplicationRefused, Login
from spapi_inbox.amazon.transport import Transport
from spapi_inbox.domain.lane import Lane
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.notices import SECRET
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.store.stores import Store


def check_credentials(
    token_url: str, transport: Transport, clock: Clock, credentials: Credentials
) -> Login:
    """Log in as the application. A refusal raises `Problem`, and an outage `LaneFault`."""
    login = Login(transport, token_url, clock, lambda: credentials)
    try:
        login.token()
    except ApplicationRefused as refused:
        raise BadInput(
            f"Amazon refuses this client id and secret ({refused.code}). Nothing was stored. Copy "
            "both from the SP-API application's LWA credentials in the Solution Provider Portal."
        ) from None
    return login


def set_credentials(
    credentials: Credentials,
    check: Callable[[Credentials], Login],
    store: Store,
    try_again: Callable[[Lane], None],
) -> str | None:
    """Check them with Amazon, store them, and let every lane with a fault try again.

    Credentials that Amazon refuses are not stored. If Amazon is down they are, and the
    reason is returned.
    """
    if not (credentials.client_id and credentials.client_secret):
        raise BadInput("Both the client id and the client secret are needed.")
    unchecked = None
    try:
        check(credentials)
    except LaneFault as outage:
        unchecked = str(outage)
    store.secrets.set_credentials(credentials)
    store.notices.clear(SECRET)
    for lane in store.lanes.registered():
        if lane.fault:
            try_again(lane)
    return unchecked
