"""`health`."""

from datetime import datetime

import typer

from spapi_inbox.admin.display import printable
from spapi_inbox.admin.triage.health import HealthReport
from spapi_inbox.cli.output import JsonOption, print_record, print_records
from spapi_inbox.cli.scope import open_inbox
from spapi_inbox.health import Verdict
from spapi_inbox.health.conditions import duration

app = typer.Typer()


@app.command()
def health(context: typer.Context, as_json: JsonOption = False) -> None:
    """Say whether the copy can be trusted, and if not, why not.

    The verdict is ok, warning or failing, by the same rules as the alarms. Exits 1 when failing.

    \b
    Example:
      spapi-inbox health --json | jq -r '.reasons[].command'
    """
    found = open_inbox(context).health()
    if as_json:
        print_record(found.as_dict(), as_json=True)
    else:
        _show(found)
    if found.verdict is Verdict.FAILING:
        raise typer.Exit(1)


def _show(found: HealthReport) -> None:
    def ago(moment: datetime | None) -> str | None:
        return f"{duration((found.checked_at - moment).total_seconds())} ago" if moment else None

    print(f"Verdict: {found.verdict}\n")
    for reason in found.reasons:
        print(printable(f"[{reason.severity}] {reason.rule}: {reason.text}"))
        print(printable(f"  Next: {reason.command}"))
        print(f"  See:  {reason.runbook}\n")
    for hint in found.hints:
        print(f"Hint: {hint}\n")
    gauges = found.gauges
    oldest = f", oldest {duration(gauges.oldest_dirty_age)}" if gauges.dirty else ""
    figures = {
        "Last received": ago(found.last_received_at),
        "Last read": ago(found.last_read_at),
        "Heartbeat": ago(found.heartbeat_at),
        "Queue": f"{found.queue_depth:,}",
        "DLQs": f"{found.dlq_depth + found.rule_dlq_depth:,}",
        "Dirty": f"{gauges.dirty:,}{oldest}",
        "Lanes": f"{gauges.lanes:,}, {gauges.paused_lanes:,} paused",
    }
    print_record(figures, as_json=False)
    if found.days:
        print()
        names = sorted({name for day in found.days for name in day.counts})
        rows = (
            {"type": name} | {day.date[5:]: day.counts.get(name, 0) for day in found.days}
            for name in names
        )
        print_records(rows, as_json=False, columns=["type", *(d.date[5:] for d in found.days)])
