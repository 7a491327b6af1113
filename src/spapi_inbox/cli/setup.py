"""`setup`: from an application's credentials to a settings file that can be deployed."""

import os
import sys
from typing import Annotated

import typer

from spapi_inbox.cli.options import connect, global_options
from spapi_inbox.cli.output import print_note, read_secret
from spapi_inbox.runtime.errors import Problem

app = typer.Typer()


@app.command()
def setup(
    context: typer.Context,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The LWA client id. Default: ask for it.")
    ] = None,
    application_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Default: the one that Amazon's partner source names."),
    ] = None,
    region: Annotated[
        str, typer.Option(metavar="na|eu|fe", help="An SP-API region in which you have sellers.")
    ] = "na",
    eventbridge: Annotated[
        bool, typer.Option(help="Find or create the destination that listing notifications need.")
    ] = True,
) -> None:
    """Check the Amazon credentials and write the settings file.

    Run it first, with the AWS account and region that you will deploy to. It can be run again, and
    keeps your edits. With no terminal, standard input gives the client id, unless --client-id
    does, and then the client secret, a line each.

    \b
    Example:
      printf '%s\\n' "$CLIENT_ID" "$CLIENT_SECRET" | spapi-inbox setup --region eu
    """
    from spapi_inbox.admin.deployment import operator_clients
    from spapi_inbox.admin.setup.application import amazon_urls, find_partner_source, sign_in
    from spapi_inbox.admin.setup.credentials import set_credentials
    from spapi_inbox.admin.setup.file import write_settings
    from spapi_inbox.amazon.transport import pooled_transport
    from spapi_inbox.runtime.clock import Clock
    from spapi_inbox.store.secrets import Credentials

    options = global_options(context)
    try:
        services = connect(context).services
    except Problem:
        services = None  # not deployed yet
    urls = amazon_urls(os.environ, services.environment if services else None)
    if client_id is None and sys.stdin.isatty():
        client_id = typer.prompt("Client id", err=True)
    client_id = (client_id or read_secret("The client id")).strip()
    credentials = Credentials(client_id, read_secret("The client secret"))

    api = sign_in(credentials, urls, region.lower(), pooled_transport(), Clock())
    print_note("Amazon accepts the credentials.")
    deployed = services.settings if services else None
    source = find_partner_source(api, operator_clients(), deployed) if eventbridge else None
    if source:
        print_note(f"The partner event source is {source.name}")
    for note in write_settings(options.config, options.stack, application_id, source):
        print_note(note)
    if deployed and options.settings is None:
        print_note(
            "Warning: the stack is already deployed, and this new file has the defaults. Copy in "
            "the settings that it was deployed with, or the next deploy resets them."
        )

    steps = ["cdk deploy", "spapi-inbox credentials set"]
    if services:
        set_credentials(services, credentials)
        print_note(f"Stored the credentials in the stack {options.stack}.")
        steps = ["cdk deploy (if the settings have changed)"]
    else:
        print_note("The credentials were not saved: their secret comes with the stack.")
    steps += [
        "spapi-inbox sellers add SELLER_ID --marketplaces US,CA",
        "spapi-inbox subscriptions reconcile",
    ]
    print_note("Next:")
    for step in steps:
        print_note(f"  {step}")
