"""The options before the command's name, and the kinds of option that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer

from spapi_inbox.admin.stack_name import DEFAULT_CONFIG, choose_stack, find_settings
from spapi_inbox.runtime.clock import parse_bound

if TYPE_CHECKING:
    from spapi_inbox.settings import Settings

MAX_COUNT = 10**9
OPTIONS = "spapi_inbox.options"  # where the context keeps them


@dataclass(frozen=True)
class GlobalOptions:
    stack: str
    config: Path  # where the settings file is, or would be
    settings: "Settings | None"  # None when there is no file


def global_options(context: typer.Context) -> GlobalOptions:
    return cast(GlobalOptions, context.meta[OPTIONS])


def read_options(stack: str | None, config: Path | None, *, may_create: bool) -> GlobalOptions:
    """A file that was asked for by name must exist, unless the command is about to write it."""
    path = config or DEFAULT_CONFIG
    settings = None if may_create and not path.exists() else find_settings(config)
    return GlobalOptions(choose_stack(stack, lambda: settings), path, settings)


def count_option(least: int, help: str) -> Any:
    return typer.Option(min=least, max=MAX_COUNT, metavar="N", help=help)


def time_bound(text: str | None, now: float) -> float | None:
    """The value of an option such as --since."""
    if text is None:
        return None
    if (moment := parse_bound(text, now)) is None:
        raise typer.BadParameter(f"{text!r} is not a time such as 2027-01-31T09:00 or 2h.")
    return moment
