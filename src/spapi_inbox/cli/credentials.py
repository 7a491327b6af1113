"""`credentials set`: the application's client id and secret."""

import json
import sys
from typing import Annotated

import typer

from spapi_inbox.cli.output import JsonOption, print_note, print_record, read_secret
from spapi_inbox.cli.scope import open_inbox
from spapi_inbox.runtime.errors import Problem

app = typer.Typer(name="credentials", no_args_is_help=True)


@app.command("set")
def set_(
    context: typer.Context,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The client id, which is no secret.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the LWA client id and secret with Amazon, and store them.

    Run it again after rotating the secret. No deploy is needed.

    On a terminal it asks for them. Otherwise standard input holds the id and the secret on a line
    each, the secret alone after --client-id, or a JSON object with client_id and client_secret.

    \b
    Example:
      spapi-inbox credentials set < credentials.json
    """
    inbox = open_inbox(context)
    unchecked = inbox.set_credentials(*_read(client_id))
    if as_json:
        print_record({"stored": True, "checked": not unchecked, "warning": unchecked}, as_json=True)
    if unchecked:
        print_note(f"Warning: stored, but not checked with Amazon. {unchecked}")
        print_note("Next: `spapi-inbox doctor`, when Amazon answers again.")
        return
    print_note("Amazon accepts these credentials, and they are stored.")
    if inbox.sellers():
        print_note("Next: `spapi-inbox sellers list`. Sellers with a fault are trying again now.")
    else:
        print_note("Next: `spapi-inbox sellers add ID --marketplaces US`.")


def _read(client_id: str | None) -> tuple[str, str]:
    if sys.stdin.isatty():
        client_id = client_id or str(typer.prompt("Client id", err=True))
        return client_id.strip(), read_secret("Client secret")
    first = read_secret("Client secret" if client_id else "Client id")
    if first.startswith("{"):
        return _from_json(first + sys.stdin.read(), client_id)
    return (client_id.strip(), first) if client_id else (first, read_secret("Client secret"))


def _from_json(text: str, client_id: str | None) -> tuple[str, str]:
    try:
        given = {"client_id": client_id} | json.loads(text)
    except json.JSONDecodeError as error:
        raise Problem(f"Standard input is not JSON: {error.msg}.") from None
    match given:
        case {"client_id": str(id), "client_secret": str(secret)}:
            return id.strip(), secret.strip()
    raise Problem('The JSON object needs "client_id" and "client_secret", both text.')
