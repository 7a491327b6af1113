"""The options before the command's name. A command gets them with `global_options(context)`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import typer

if TYPE_CHECKING:
    from spapi_inbox.deployment import Deployment
    from spapi_inbox.settings import Settings

DEFAULT_CONFIG = Path("spapi-inbox.toml")
DEFAULT_STACK = "spapi-inbox"
OPTIONS = "spapi_inbox.options"  # where the context keeps them


@dataclass(frozen=True)
class GlobalOptions:
    stack: str
    config: Path  # where the settings file is, or would be
    settings: "Settings | None"  # None when there is no file


def global_options(context: typer.Context) -> GlobalOptions:
    return cast(GlobalOptions, context.meta[OPTIONS])


def connect(context: typer.Context) -> "Deployment":
    """The deployment that the options name. A test passes its own finder as the context's `obj`."""
    from spapi_inbox.deployment import find_deployment

    find: Callable[[str], Deployment] = context.obj or find_deployment
    return find(global_options(context).stack)


def read_options(stack: str | None, config: Path | None, *, may_create: bool) -> GlobalOptions:
    """A file that was asked for by name must exist, unless the command is about to write it."""
    path = config or DEFAULT_CONFIG
    if not path.exists() and (config is None or may_create):
        return GlobalOptions(stack or DEFAULT_STACK, path, None)

    from spapi_inbox.settings import load_settings

    settings = load_settings(path)
    return GlobalOptions(stack or settings.stack_name, path, settings)
