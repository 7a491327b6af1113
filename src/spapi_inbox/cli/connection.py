"""Finding the deployment that the global options name."""

from collections.abc import Callable

import typer

from spapi_inbox.admin.deployment import Deployment, find_deployment
from spapi_inbox.cli.options import global_options


def connect(context: typer.Context) -> Deployment:
    """A test passes its own finder as the context's `obj`."""
    find: Callable[[str], Deployment] = context.obj or find_deployment
    return find(global_options(context).stack)
