"""Whether a seller's token can read its listings. `sellers add` and the doctor both check it."""

from contextlib import suppress

from spapi_inbox.amazon.client import Client
from spapi_inbox.amazon.errors import Throttled
from spapi_inbox.kinds.listings.api import ListingsApi
from spapi_inbox.kinds.listings.listing import View
from spapi_inbox.settings import Settings


def check_access(client: Client, settings: Settings, seller_id: str, marketplace_id: str) -> None:
    """Search for one listing. Raises the client's error if that fails."""
    with suppress(Throttled):  # Amazon throttles only authorised callers, so the token works.
        ListingsApi(client, seller_id, View.of(settings)).search(marketplace_id, pageSize=1)
