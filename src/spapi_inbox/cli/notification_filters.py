"""Options that `inbox` and `holds` share."""

from typing import Annotated

import typer

from spapi_inbox.cli.scope import filter_option

OrderOption = Annotated[list[str] | None, filter_option("--order", "ID", "Only this order.")]
TextOption = Annotated[
    list[str] | None, filter_option("--search", "TEXT", "Text in the payload, in any case.")
]
AfterOption = Annotated[
    str | None, typer.Option(metavar="CURSOR", help="Go on from where an earlier list stopped.")
]
