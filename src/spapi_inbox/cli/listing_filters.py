"""The options that choose listings. A command names its parameters as the API's filters."""

from enum import StrEnum
from typing import Annotated, cast

import typer

from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.cli.scope import filter_option
from spapi_inbox.domain.record import State


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


SkuArgument = Annotated[
    str | None,
    typer.Argument(metavar="SKU", help="Exactly as listed. Put -- before one that starts with -."),
]
AsinOption = Annotated[list[str] | None, filter_option("--asin", "ASIN", "Only this ASIN.")]
StateOption = Annotated[
    list[State] | None, typer.Option(case_sensitive=False, help="Only this state. Repeatable.")
]
SeverityOption = Annotated[
    list[Severity] | None,
    typer.Option(case_sensitive=False, help="With an issue of this severity. Repeatable."),
]
NotBuyableOption = Annotated[
    bool, typer.Option("--not-buyable", help="Not buyable, or missing. Leaves out the deleted.")
]
SuppressedOption = Annotated[bool, typer.Option("--suppressed", help="Suppressed by Amazon.")]
DirtyOption = Annotated[
    bool, typer.Option("--dirty", help="Waiting to be read, with SKUs that never have been.")
]
FailedOption = Annotated[bool, typer.Option("--failed", help="Whose retries are spent.")]


def chosen_filters(context: typer.Context) -> Filters:
    """The filters that the command line gave."""
    given = {name: value for name, value in context.params.items() if value}
    argument = context.params.get("sku_argument")
    if argument is not None and set(given.setdefault("sku", [argument])) != {argument}:
        context.fail("Give the SKU as an argument or with --sku, not both.")
    return cast(Filters, {name: given[name] for name in Filters.__optional_keys__ & given.keys()})
