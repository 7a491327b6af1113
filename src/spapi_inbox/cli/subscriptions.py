"""`subscriptions`: Amazon's subscriptions against the deployed settings."""

from typing import Annotated, Any

import typer

from spapi_inbox.admin.sellers.registry import lanes_of
from spapi_inbox.cli.options import connect, global_options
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
from spapi_inbox.cli.scope import NO_SELLERS, SellerOption
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.subscriptions import removal
from spapi_inbox.subscriptions.apply import action, apply
from spapi_inbox.subscriptions.plan import State
from spapi_inbox.subscriptions.survey import Survey, survey, undeployed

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
    deployment = connect(context)
    services = deployment.services
    if difference := undeployed(global_options(context).settings, services):
        print_note(difference)
    surveys = survey(services, deployment.outputs["QueueArn"], lanes_of(services, seller))
    rows = _rows(surveys)
    columns = (*_WHERE, "state", "payload_version", "destination", "filter", "detail")
    print_records(rows, as_json=as_json, columns=columns, if_empty="" if surveys else NO_SELLERS)
    if any(row["state"].drifted for row in rows):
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
    deployment = connect(context)
    services = deployment.services
    if difference := undeployed(global_options(context).settings, services):
        raise Problem(difference)
    if not (lanes := lanes_of(services, seller)):
        print_note(NO_SELLERS)
        return
    surveys = survey(services, deployment.outputs["QueueArn"], lanes)
    plan = _rows(surveys, take_over)
    if dry_run or not as_json:
        shown = [row for row in plan if as_json or row["state"] is not State.OK]
        columns = (*_WHERE, "state", "action", "detail")
        print_records(shown, as_json=as_json, columns=columns, if_empty="")
    changes = sum(row["action"] is not None for row in plan)
    confirm_bulk("change", changes, "subscription", dry_run=dry_run, yes=yes)

    if dry_run:
        left = [row for row in plan if row["state"].drifted and row["action"] is None]
    else:
        after = _rows(apply(services, surveys, take_over=take_over))
        results = [new | {"action": old["action"]} for old, new in zip(plan, after, strict=True)]
        if as_json:
            print_records(results, as_json=True, columns=())
        left = [row for row in results if row["state"].drifted]
        if changes:
            made = changes - sum(row["action"] is not None for row in left)
            print_note(f"Made {made:,} of {changes:,} changes.")
    for row in left:
        print_error(f"{row['seller_id']}/{row['region']} {row['type']}: {row['detail']}")
    if any(row["state"] is State.CONFLICT for row in left):
        print_note(_CONFLICTS)
    if left:
        raise typer.Exit(1)
    if changes and not dry_run:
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
    type = removal.find_type(type)
    services = connect(context).services
    chosen = removal.subscribed_to(services, lanes_of(services, seller), type)
    count = sum(map(len, chosen.values()))
    if not confirm_bulk("delete", count, f"{type} subscription", dry_run=dry_run, yes=yes):
        if as_json:
            print_record({"matched": count, "deleted": 0, "failures": []}, as_json=True)
        return
    failures = [
        f"{lane.id} {failure}"
        for lane, failures in removal.unsubscribe(services, chosen).items()
        for failure in failures
    ]
    deleted = count - len(failures)
    if as_json:
        print_record({"matched": count, "deleted": deleted, "failures": failures}, as_json=True)
    print_note(f"Deleted {deleted:,} of {count:,}.")
    if any(wanted.type == type for wanted in services.settings.desired_subscriptions()):
        print_note(
            "The settings still ask for it, so this counts as drift and `subscriptions reconcile` "
            f"subscribes again. To make it permanent for every seller, put `{type} = false` under "
            "[subscriptions] and run `cdk deploy`."
        )
    for failure in failures:
        print_error(failure)
    if failures:
        raise typer.Exit(1)


def _rows(surveys: "list[Survey]", take_over: bool = False) -> list[dict[str, Any]]:
    """A row for each lane and type. Its version, destination and filter are the live ones."""
    rows = []
    for survey in surveys:
        for each in survey.comparisons:
            live = each.keep or each.conflict or next(iter(each.delete), None)
            known, wanted = survey.destinations, each.wanted
            rows.append(
                {
                    "seller_id": survey.lane.seller_id,
                    "region": survey.lane.region,
                    "type": each.type,
                    "state": each.state,
                    "action": action(each, take_over=take_over),
                    "subscription_id": live and live.id,
                    "payload_version": live and live.payload_version,
                    "destination": live and known and known.describe(live.destination_id),
                    "filter": live and live.processing_directive,
                    "wanted_payload_version": wanted and wanted.payload_version,
                    "wanted_filter": wanted and wanted.processing_directive,
                    "detail": each.detail or None,
                }
            )
    return rows
