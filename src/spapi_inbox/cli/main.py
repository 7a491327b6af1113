"""The `spapi-inbox` command. A new command is one entry in `COMMANDS` and one module."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.admin.stack_name import DEFAULT_CONFIG, DEFAULT_STACK
from spapi_inbox.cli.lazy import Command, LazyGroup
from spapi_inbox.cli.options import OPTIONS, read_options
from spapi_inbox.cli.output import print_error
from spapi_inbox.cli.repeats import refuse_repeats

# In the order of the help: try it, set it up, use it, watch it, debug it.
COMMANDS = (
    Command("demo", "demo", "Watch the pipeline work, with no AWS or Amazon account."),
    Command("local", "local", "Run the stack on this machine, with no AWS account."),
    Command("setup", "setup", "Check the Amazon credentials and write the settings file."),
    Command("credentials", "credentials", "Set the application's Amazon credentials."),
    Command("sellers", "sellers", "Add, list, pause, resume and remove sellers."),
    Command("subscriptions", "subscriptions", "Keep Amazon's subscriptions as the settings ask."),
    Command("doctor", "doctor", "Find the broken hop between Amazon and your event bus."),
    Command("listings", "listings", "Look up, export and refresh our copy of listings."),
    Command("inventory", "inventory", "Look up and export our copy of FBA stock."),
    Command("orders", "orders", "Look up and export our copy of orders."),
    Command("offers", "offers", "Look up and export the Buy Box and competing prices."),
    Command("changes", "changes", "Print what changed after a cursor, with no gap."),
    Command("sync", "sync", "Keep tables in your PostgreSQL or SQLite equal to the copy."),
    Command("feeds", "feeds", "List finished feeds, and show what Amazon rejected."),
    Command("sweep", "sweep", "Find the changes that no notification announced."),
    Command("health", "health", "Say whether the copy can be trusted, and if not, why not."),
    Command("console", "console", "Serve a web console on 127.0.0.1, until Ctrl-C."),
    Command("inbox", "notifications", "Accepted notifications, and what became of each."),
    Command("holds", "holds", "Release or drop notifications that were not trusted."),
    Command("dlq", "dlq", "List and redrive dead letters and unpublished events."),
    Command("explain", "explain", "Say what ingest would do with saved messages."),
    Command("replay", "replay", "Send saved messages to the queue, as if Amazon had."),
    Command("invoke", "invoke", "Run a function's present source in `sam local invoke`."),
)


class _Commands(LazyGroup):
    table = COMMANDS

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        refuse_repeats(self, args, ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:  # the caller closed it
                setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
        try:
            try:
                return super().invoke(ctx)
            finally:
                # A closed pipe or a full disk is handled only if it is noticed before exit.
                sys.stdout.flush()
        except Exception as error:
            # Typer does not export its error for an unknown option.
            option = getattr(error, "option_name", None)
            if type(error).__name__ == "NoSuchOption" and option in ("--stack", "--config"):
                ctx.fail(f"{option} goes before the command: spapi-inbox {option} VALUE COMMAND.")
            message = describe_failure(error)
            if message is None:
                raise
            print_error(message)
            raise typer.Exit(1) from None


# Rich's help is slow to import, and its tracebacks can show variables that hold secrets.
app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import

        print(f"spapi-inbox {version('spapi-inbox')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    stack: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The deployed stack. Default: SPAPI_INBOX_STACK, else the settings' stack_name, "
            f"else {DEFAULT_STACK}.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"The settings. Default: ./{DEFAULT_CONFIG} if present."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Amazon SP-API notifications in, a trustworthy copy of every listing out."""
    may_create = context.invoked_subcommand == "setup"
    context.meta[OPTIONS] = read_options(stack, config, may_create=may_create)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # SKUs come in any script, whatever the locale.
    app(prog_name="spapi-inbox")
