"""`sellers`: add, list, pause, resume and remove."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from spapi_inbox.admin.sellers.status import SellerDetail
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_error,
    print_note,
    print_record,
    print_records,
    read_secret,
)
from spapi_inbox.cli.scope import NO_SELLERS, SellerOption, open_inbox
from spapi_inbox.domain.marketplaces import find_marketplace

SellerId = Annotated[str, typer.Argument(metavar="ID", help="Amazon's seller id (merchant token).")]

app = typer.Typer(name="sellers", no_args_is_help=True)


@app.command()
def add(
    context: typer.Context,
    seller_id: SellerId,
    marketplaces: Annotated[
        list[str] | None,
        typer.Option(
            "--marketplaces",
            "--marketplace",
            metavar="US,CA",
            help="Ids or country codes. Default: all that the token reads.",
        ),
    ] = None,
    oauth_code: Annotated[
        bool, typer.Option("--oauth-code", help="Read an OAuth code, not a refresh token.")
    ] = False,
    redirect_uri: Annotated[
        str | None, typer.Option(metavar="URL", help="Where Amazon sent the OAuth code.")
    ] = None,
    no_subscribe: Annotated[
        bool, typer.Option("--no-subscribe", help="Create no subscriptions.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Register a seller, subscribe it and import its listings.

    The refresh token or OAuth code comes from a hidden prompt, or as one line on standard input.
    Only missing subscriptions are created: none is taken over or deleted. Run it again to replace
    the token or to add marketplaces; a region with a token of its own needs its own run.

    \b
    Examples:
      spapi-inbox sellers add A1EXAMPLE
      spapi-inbox sellers add A1EXAMPLE --marketplaces US,CA --oauth-code
    """
    # Check the marketplaces and find the stack before asking for the token.
    ids = [find_marketplace(name).id for name in _names(marketplaces)] if marketplaces else None
    inbox = open_inbox(context)
    secret = read_secret("OAuth code" if oauth_code else "Refresh token")
    added = inbox.add_seller(
        seller_id,
        ids,
        None if oauth_code else secret,
        code=secret if oauth_code else None,
        redirect_uri=redirect_uri,
        subscribe=not no_subscribe,
    )
    _print(added, as_json)
    only = f"--seller {seller_id}"
    if any(seller.status == "paused" for seller in added):
        print_note(f"It stays paused until `spapi-inbox sellers resume {seller_id}`.")
    else:
        print_note(
            f"Its listings are being read. Follow that with `spapi-inbox sweep status {only}`."
        )
    for seller in added:
        for warning in seller.warnings:
            print_note(f"Warning for {seller.seller_id}/{seller.region}: {warning}")
    if all(seller.subscribed for seller in added):
        print_note("It is subscribed, so Amazon notifies us of changes.")
    else:
        print_note(
            f"Next: `spapi-inbox subscriptions reconcile {only}`, so that Amazon notifies us."
        )
    if any(inbox.holds.search(seller_id=seller_id, limit=1)):
        print_note(f"Run `spapi-inbox holds release {only}`: some of its notifications are held.")


@app.command("list")
def list_(context: typer.Context, seller: SellerOption = None, as_json: JsonOption = False) -> None:
    """Show each seller and region, with any fault and its fix."""
    _print(open_inbox(context).sellers(seller), as_json)


@app.command()
def pause(context: typer.Context, seller_id: SellerId, as_json: JsonOption = False) -> None:
    """Stop reading a seller's listings. Its notifications are still recorded, and wait."""
    _print(open_inbox(context).pause_seller(seller_id), as_json)
    print_note(f"Its listings go stale until `spapi-inbox sellers resume {seller_id}`.")


@app.command()
def resume(context: typer.Context, seller_id: SellerId, as_json: JsonOption = False) -> None:
    """Read a paused seller's listings again. A seller with a fault tries again at once."""
    _print(open_inbox(context).resume_seller(seller_id), as_json)
    print_note(
        f"See what is still to read: `spapi-inbox listings list --seller {seller_id} --dirty`."
    )


@app.command()
def remove(
    context: typer.Context,
    seller_id: SellerId,
    marketplaces: Annotated[
        list[str] | None,
        typer.Option(
            "--marketplaces", "--marketplace", metavar="CA,MX", help="Only these. Default: all."
        ),
    ] = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Erase a seller, or some of its marketplaces.

    Its subscriptions, records, history, notifications, holds and token go,
    and it can't be undone. If it is interrupted or a step fails, run it again. A region's token
    and subscriptions go only with its last marketplace.

    \b
    Examples:
      spapi-inbox sellers remove A1EXAMPLE --dry-run
      spapi-inbox sellers remove A1EXAMPLE --marketplaces CA --yes
    """
    inbox = open_inbox(context)
    names = _names(marketplaces) if marketplaces else None
    removal = inbox.plan_removal(seller_id, names)
    countries = sorted({find_marketplace(name).country for name in names or ()})
    only = ",".join(countries)
    subject = f"Seller {seller_id} in {only}" if only else f"Seller {seller_id}"
    counts = removal.records | {"holds": removal.holds, "subscriptions": removal.subscriptions}
    print_note(f"{subject}: {', '.join(f'{name} {count:,}' for name, count in counts.items())}.")
    failures = []
    action, noun = (
        ("stop and erase", "marketplace") if only else ("unsubscribe and erase", "seller")
    )
    if go := confirm_bulk(action, len(countries) or 1, noun, dry_run=dry_run, yes=yes):
        print_note("Stopping, waiting for reads in flight, then erasing...")
        failures = inbox.remove_seller(seller_id, names)
    if as_json:
        print_record(asdict(removal) | {"erased": go, "failures": failures}, as_json=True)
    for failure in failures:
        print_error(failure)
    if failures:
        again = f"{seller_id} --marketplaces {only}" if only else seller_id
        print_note(f"The rest is erased. To finish, run `spapi-inbox sellers remove {again}`.")
        raise typer.Exit(1)
    if go:
        print_note(f"{subject} is removed and its data is erased.")


def _names(marketplaces: list[str]) -> list[str]:
    return ",".join(marketplaces).replace(",", " ").split()


def _print(sellers: Sequence[SellerDetail], as_json: bool) -> None:
    columns = ["seller_id", "region", "marketplaces", "status"]
    if any(seller.closed_marketplaces for seller in sellers):
        columns.append("closed_marketplaces")
    if any(seller.fault for seller in sellers):
        columns += ["fault", "fault_detail"]
    if any(seller.reauthorise_by for seller in sellers):
        columns.append("reauthorise_by")
    if any(seller.removal for seller in sellers):
        columns += ["removal", "removal_detail"]
    rows = (seller.as_dict() for seller in sellers)
    print_records(rows, as_json=as_json, columns=columns, if_empty=NO_SELLERS)
