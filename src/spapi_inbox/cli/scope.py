"""Which deployment, seller and marketplace a command is about."""

from typing import TYPE_CHECKING, Annotated

import typer

from spapi_inbox.cli.options import connect
from spapi_inbox.cli.output import print_note

if TYPE_CHECKING:
    from spapi_inbox.api.inbox import Inbox

SellerOption = Annotated[
    str | None, typer.Option("--seller", metavar="ID", help="Only this seller.")
]
MarketplaceOption = Annotated[
    str | None,
    typer.Option("--marketplace", metavar="M", help="Only this marketplace: its id or country."),
]
NO_SELLERS = "No seller is registered. Add one with `spapi-inbox sellers add`."


def open_inbox(context: typer.Context) -> "Inbox":
    from spapi_inbox.api.inbox import Inbox

    return Inbox(connect(context).services)


def warn_of_stopped_sellers(inbox: "Inbox", seller_id: str | None) -> None:
    """Work that was asked for waits while its seller is not being read."""
    for seller in inbox.sellers(seller_id):
        if seller.status == "paused":
            resume = f"spapi-inbox sellers resume {seller.seller_id}"
            print_note(f"{seller.seller_id} ({seller.region}) is paused until `{resume}`.")
        elif seller.fault:
            print_note(f"{seller.seller_id} ({seller.region}) is waiting. {seller.fault_detail}")
