"""The commands that every kind of record has: get, list, count, history and export."""

from itertools import islice
from typing import Annotated, Any

import typer

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.queries.export import columns, country, flat_row
from spapi_inbox.admin.queries.found import Found
from spapi_inbox.admin.queries.spec import QuerySpec
from spapi_inbox.cli.options import count_option
from spapi_inbox.cli.output import JsonOption, print_note, print_record, print_records
from spapi_inbox.cli.records_export import add_export
from spapi_inbox.cli.records_filters import Decorator, chosen, with_filters
from spapi_inbox.cli.scope import open_inbox, open_records

LimitOption = Annotated[int | None, count_option(1, "Stop after this many.")]
AfterOption = Annotated[
    str | None, typer.Option(metavar="CURSOR", help="Go on where a --limit stopped.")
]

_HISTORY_COLUMNS = ("changed_at", "seller_id", "marketplace", "revision", "changes", "detail")


def record_commands(spec: QuerySpec) -> typer.Typer:
    app = typer.Typer(name=spec.plural, no_args_is_help=True)
    for add in (_add_get, _add_list, _add_count, _add_history, add_export):
        add(app, spec)
    return app


def _add_get(app: typer.Typer, spec: QuerySpec) -> None:
    summary = (
        f"Show the {spec.plural} with this {spec.label}. --json includes Amazon's whole document."
    )

    @app.command(help=_help(summary, spec, f"get {spec.example} --marketplace US --json"))
    @_naming_one(spec)
    def get(context: typer.Context, as_json: JsonOption = False, **filters: Any) -> None:
        for number, found in enumerate(_find(context, spec, filters)[1]):
            if number and not as_json:
                print()
            print_record(_row(found, as_json), as_json=as_json)


def _add_list(app: typer.Typer, spec: QuerySpec) -> None:
    summary = f"List the {spec.plural} that match every filter."

    @app.command("list", help=_help(summary, spec, "list --marketplace DE --limit 20"))
    @with_filters(spec)
    def list_(
        context: typer.Context,
        limit: LimitOption = None,
        after: AfterOption = None,
        as_json: JsonOption = False,
        **filters: Any,
    ) -> None:
        selection = open_records(open_inbox(context), spec).select(chosen(context, spec, filters))
        records, last = selection.all(after), None

        def row(found: Found) -> dict[str, Any]:
            nonlocal last
            last = found
            return _row(found, as_json)

        print_records(
            map(row, islice(records, limit)),
            as_json=as_json,
            columns=spec.table_columns or columns(spec),
            if_empty=f"No {spec.kind.record} matches.",
        )
        if last and next(records, None):
            print_note(f"There are more. Go on with --after {last.cursor}")


def _add_count(app: typer.Typer, spec: QuerySpec) -> None:
    summary = f"Count the {spec.plural} that match every filter."

    @app.command(help=_help(summary, spec, "count --marketplace DE"))
    @with_filters(spec)
    def count(context: typer.Context, as_json: JsonOption = False, **filters: Any) -> None:
        queries = open_records(open_inbox(context), spec)
        number = queries.select(chosen(context, spec, filters)).count()
        if as_json:
            print_record({"count": number}, as_json=True)
        else:
            print(number)


def _add_history(app: typer.Typer, spec: QuerySpec) -> None:
    summary = (
        f"Show the published changes of one {spec.label}, newest first.\n\n"
        "They are kept for history_retention_days. A seller's first import is not a change."
    )

    @app.command(help=_help(summary, spec, f"history {spec.example} --limit 10"))
    @_naming_one(spec)
    def history(
        context: typer.Context,
        limit: LimitOption = None,
        as_json: JsonOption = False,
        **filters: Any,
    ) -> None:
        inbox, matches = _find(context, spec, filters)
        queries = inbox.records(spec.plural)
        rows = (
            change
            | {"marketplace": country(change.get("marketplace_id"))}
            | ({} if as_json else {"detail": spec.change_words(change)})
            for found in matches
            for change in queries.history(found.work.key)
        )
        print_records(
            islice(rows, limit),
            as_json=as_json,
            columns=_HISTORY_COLUMNS,
            if_empty=f"No change in the last {inbox.history_retention_days} days.",
        )


def _naming_one(spec: QuerySpec) -> Decorator:
    only = (*spec.name_fields, *spec.aliases, "seller_id", "marketplace")
    return with_filters(spec, argument=True, only=only)


def _find(
    context: typer.Context, spec: QuerySpec, options: dict[str, Any]
) -> tuple[Inbox, list[Found]]:
    """The records that have the command's name. If there is none, say why."""
    filters = chosen(context, spec, options)
    if filters.keys().isdisjoint([spec.key_filter, *spec.aliases]):
        context.fail(f"Missing argument '{spec.label.upper()}'.")
    inbox = open_inbox(context)
    return inbox, open_records(inbox, spec).find(filters)


def _row(found: Found, as_json: bool) -> dict[str, Any]:
    return found.as_dict() if as_json else flat_row(found)


def _help(summary: str, spec: QuerySpec, example: str) -> str:
    return f"{summary}\n\n\b\nExample:\n  spapi-inbox {spec.plural} {example}"
