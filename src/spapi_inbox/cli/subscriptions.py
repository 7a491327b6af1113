"""`subscriptions`: Amazon's subscriptions against the deployed settings."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from spapi_inbox.admin.subscriptions.operations import SubscriptionStatus, Unsubscribed
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import (
    DryRunOption,
    JsonOption,
    YesOption,
    confirm_bulk,
    print_error,
    print_note,
    print_record,
    print_records,
)
from spapi_inbox.cli.scope import NO_SELLERS, SellerOption, open_inbox
from spapi_inbox.domain.drift import SubscriptionState
from spapi_inbox.runtime.errors import Problem

_WHERE = ("seller_id", "region", "type")
_CONFLICTS = (
    "A conflict is a subscription that something else receives, and it is left alone. To move it "
    "here, and so stop its delivery there, run `subscriptions reconcile --take-over`. To share it, "
    "see existing_queue_arn in docs/deploying.md."
)

app = typer.Typer(name="subscriptions", no_args_is_help=True)


@app.command()
def status(
    context: typer.Context, seller: SellerOption = None, as_json: JsonOption = False
) -> None:
    """Compare what is live at Amazon with the deployed settings.

    Changes nothing. Exits with 1 if they differ.
    """
    inbox = open_inbox(context)
    if difference := inbox.subscriptions.undeployed(global_options(context).settings):
        print_note(difference)
    found = inbox.subscriptions.status(seller)
    columns = ("state", "payload_version", "destination", "filter", "detail")
    _print(found, as_json, columns)
    if not (found or as_json or inbox.sellers(seller)):
        print_note(NO_SELLERS)
    if any(each.state.drifted for each in found):
        print_note("Next: run `spapi-inbox subscriptions reconcile`.")
        raise typer.Exit(1)


@app.command()
def reconcile(
    context: typer.Context,
    seller: SellerOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    take_over: Annotated[
        bool,
        typer.Option(
            "--take-over",
            help="Move conflicting subscriptions here. What receives them now gets no more.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a plan, then make Amazon agree with the settings.

    Safe to repeat. Exits with 1 if a conflict or a failure remains. With --json, prints only how
    each subscription ends up, or with --dry-run only the plan.

    \b
    Example:
      spapi-inbox subscriptions reconcile --dry-run
    """
    subscriptions = open_inbox(context).subscriptions
    if difference := subscriptions.undeployed(global_options(context).settings):
        raise Problem(difference)
    plan = subscriptions.plan(seller, take_over=take_over)
    if not plan.lanes:
        print_note(NO_SELLERS)
        return
    if dry_run or not as_json:
        shown = (s for s in plan.subscriptions if as_json or s.state is not SubscriptionState.OK)
        _print(shown, as_json, ("state", "action", "detail"))
    confirm_bulk("change", plan.changes, "subscription", dry_run=dry_run, yes=yes)

    left = plan.unresolved
    if not dry_run:
        result = subscriptions.reconcile(plan)
        left = result.unresolved
        if as_json:
            _print(result.subscriptions, as_json)
        if plan.changes:
            print_note(f"Made {result.changes_made:,} of {plan.changes:,} changes.")
    for each in left:
        print_error(f"{each.seller_id}/{each.region} {each.type}: {each.detail}")
    if any(each.state is SubscriptionState.CONFLICT for each in left):
        print_note(_CONFLICTS)
    if left:
        raise typer.Exit(1)
    if plan.changes and not dry_run:
        print_note("Next: run `spapi-inbox doctor` to check every hop.")


@app.command()
def unsubscribe(
    context: typer.Context,
    type: Annotated[str, typer.Argument(metavar="TYPE", help="Such as ANY_OFFER_CHANGED.")],
    seller: SellerOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Delete our subscriptions to one type now, with no deploy.

    While the settings still ask for the type, this is drift: it alarms, and `reconcile` undoes it.

    \b
    Example:
      spapi-inbox subscriptions unsubscribe ANY_OFFER_CHANGED --yes
    """
    subscriptions = open_inbox(context).subscriptions
    plan = subscriptions.plan_unsubscribe(type, seller)
    noun = f"{plan.type} subscription"
    go = confirm_bulk("delete", plan.matched, noun, dry_run=dry_run, yes=yes)
    result = subscriptions.unsubscribe(plan) if go else Unsubscribed(plan.matched)
    if as_json:
        print_record(result.as_dict(), as_json=True)
    if not go:
        return
    print_note(f"Deleted {result.deleted:,} of {result.matched:,}.")
    if plan.still_wanted:
        print_note(
            "The settings still ask for it, so this counts as drift and `subscriptions reconcile` "
            f"subscribes again. To make it permanent for every seller, put `{plan.type} = false` "
            "under [subscriptions] and run `cdk deploy`."
        )
    for failure in result.failures:
        print_error(failure)
    if result.failures:
        raise typer.Exit(1)


def _print(
    subscriptions: Iterable[SubscriptionStatus], as_json: bool, columns: Sequence[str] = ()
) -> None:
    rows = (each.as_dict() for each in subscriptions)
    print_records(rows, as_json=as_json, columns=(*_WHERE, *columns), if_empty="")
