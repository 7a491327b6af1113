"""`setup`: from an application's credentials to a settings file that can be deployed."""

import sys
from typing import Annotated

import typer

from spapi_inbox.admin.setup.steps import Setup
from spapi_inbox.cli.connection import connect
from spapi_inbox.cli.options import global_options
from spapi_inbox.cli.output import print_note, read_secret
from spapi_inbox.store.secrets import Credentials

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
    options = global_options(context)
    setup = Setup(options.stack, options.config, lambda: connect(context))
    if client_id is None and sys.stdin.isatty():
        client_id = typer.prompt("Client id", err=True)
    client_id = (client_id or read_secret("The client id")).strip()
    credentials = Credentials(client_id, read_secret("The client secret"))

    for note in setup.run(
        credentials, region=region, application_id=application_id, eventbridge=eventbridge
    ):
        print_note(note)

    steps = ["cdk deploy", "spapi-inbox credentials set"]
    if setup.deployed:
        steps = ["cdk deploy (if the settings have changed)"]
    steps += [
        "spapi-inbox sellers add SELLER_ID --marketplaces US,CA",
        "spapi-inbox subscriptions reconcile",
    ]
    print_note("Next:")
    for step in steps:
        print_note(f"  {step}")
