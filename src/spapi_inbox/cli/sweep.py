"""`sweep`: start one, and see how they are doing."""

import typer

from spapi_inbox.admin.records import SweepStatus
from spapi_inbox.cli.output import JsonOption, print_note, print_records
from spapi_inbox.cli.scope import NO_SELLERS, SellerOption, open_inbox, warn_of_stopped_sellers
from spapi_inbox.domain.marketplaces import country_of
from spapi_inbox.runtime.errors import Problem

_COLUMNS = (
    *("seller_id", "marketplace", "records", "kind", "phase", "checked", "marked", "unannounced"),
    *("finished_at", "next_at", "error"),
)

app = typer.Typer(name="sweep", no_args_is_help=True)


@app.command()
def start(context: typer.Context, seller: SellerOption = None, as_json: JsonOption = False) -> None:
    """Begin a full sweep now, without waiting for it.

    It discovers new SKUs and compares every listing with Amazon's. One that is running starts
    afresh.
    """
    inbox = open_inbox(context)
    sweeps = inbox.start_sweep(seller)
    if not sweeps:
        raise Problem(NO_SELLERS)
    _print(sweeps, as_json)
    warn_of_stopped_sellers(inbox, seller)
    print_note("Follow it with `spapi-inbox sweep status`.")


@app.command()
def status(
    context: typer.Context, seller: SellerOption = None, as_json: JsonOption = False
) -> None:
    """Show how each marketplace's full and recent sweeps are doing.

    CHECKED counts Amazon's answers that were compared, some listings twice. MARKED listings were
    new or differed, and are read next. UNANNOUNCED changes came with no notification. An idle
    sweep shows its last run.
    """
    inbox = open_inbox(context)
    _print(inbox.sweeps(seller), as_json)
    warn_of_stopped_sellers(inbox, seller)


def _print(sweeps: list[SweepStatus], as_json: bool) -> None:
    rows = (sweep.as_dict() | {"marketplace": country_of(sweep.marketplace_id)} for sweep in sweeps)
    print_records(rows, as_json=as_json, columns=_COLUMNS, if_empty=NO_SELLERS)
