"""Which deployment, seller and marketplace a command is about."""

from typing import Annotated, Any

import typer

from spapi_inbox.admin.filters import AnyOf, several
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.queries.queries import Queries
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.cli.connection import connect
from spapi_inbox.cli.output import print_note
from spapi_inbox.notifications.types import TYPES


def filter_option(name: str, metavar: str, help: str) -> Any:
    """An option that narrows a command. Repeated, it means any of its values.

    An empty value is refused, so that an unset shell variable can't select everything.
    """

    def refuse_empty(values: list[str] | None) -> list[str] | None:
        if "" in several(values):
            raise typer.BadParameter("It is empty. Give a value, or leave the option out.")
        return values

    return typer.Option(name, metavar=metavar, help=f"{help} Repeatable.", callback=refuse_empty)


SellerOption = Annotated[list[str] | None, filter_option("--seller", "ID", "Only this seller.")]
SkuOption = Annotated[list[str] | None, filter_option("--sku", "SKU", "Only this SKU.")]
NO_SELLERS = "No seller is registered. Add one with `spapi-inbox sellers add`."


def open_inbox(context: typer.Context) -> Inbox:
    return Inbox.of(connect(context))


def warn_of_stopped_sellers(inbox: Inbox, seller_id: AnyOf) -> None:
    """Work that was asked for waits while its seller is not being read."""
    for seller in inbox.sellers(seller_id):
        if seller.status == "paused":
            resume = f"spapi-inbox sellers resume {seller.seller_id}"
            print_note(f"{seller.seller_id} ({seller.region}) is paused until `{resume}`.")
        elif seller.fault:
            print_note(f"{seller.seller_id} ({seller.region}) is waiting. {seller.fault_detail}")


def open_records(inbox: Inbox, spec: QuerySpec) -> Queries:
    """The queries on a kind of record. Old or absent records must not pass for the truth."""
    queries = inbox.records(spec.plural)
    if not queries.is_on:
        setting = TYPES[spec.kind.switched_by[0]].family
        print_note(
            f"This deployment does not keep {spec.plural} up to date. "
            f"Set subscriptions.{setting} = true and deploy."
        )
    return queries
