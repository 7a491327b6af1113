"""`health`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from spapi_inbox.cli.options import connect
from spapi_inbox.cli.output import JsonOption, print_record, print_records, printable
from spapi_inbox.runtime.clock import iso

if TYPE_CHECKING:
    from spapi_inbox.health import Health

app = typer.Typer()


@app.command()
def health(context: typer.Context, as_json: JsonOption = False) -> None:
    """Say whether the copy can be trusted, and if not, why not.

    The verdict is ok, warning or failing, by the same rules as the alarms. Exits 1 when failing.

    \b
    Example:
      spapi-inbox health --json | jq -r '.reasons[].command'
    """
    from spapi_inbox.health import Verdict, check

    found = check(connect(context).services)
    if as_json:
        print_record(_record(found), as_json=True)
    else:
        _show(found)
    if found.verdict is Verdict.FAILING:
        raise typer.Exit(1)


def _record(found: "Health") -> dict[str, Any]:
    record = asdict(found)
    times = {name: iso(value) for name, value in record.items() if name.endswith("_at") and value}
    days = [{"date": day.date, "counts": day.counts} for day in found.days]
    return record | times | {"reasons": list(record["reasons"]), "days": days}


def _show(found: "Health") -> None:
    from spapi_inbox.health.conditions import duration

    def ago(moment: float | None) -> str | None:
        return f"{duration(found.checked_at - moment)} ago" if moment else None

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
