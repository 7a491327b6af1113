"""`local amazon`: a command for each of the local Amazon's controls, which calls it over HTTP."""

import inspect
import json
import os
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import typer
import urllib3
from pydantic.fields import FieldInfo

from spapi_inbox.cli.output import JsonOption, print_note, print_record
from spapi_inbox.local.control import Control
from spapi_inbox.local.control_server import URL_VARIABLE
from spapi_inbox.local.controls import CONTROLS
from spapi_inbox.runtime.errors import Problem, Unavailable
from spapi_inbox.runtime.loopback import is_loopback

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_LOAD_ENV = "Run `spapi-inbox local up` with no --amazon-url, and load its env file."

app = typer.Typer(
    name="amazon", no_args_is_help=True, help="Make the local stack's Amazon change something."
)


def _command(name: str, control: type[Control]) -> Callable[..., None]:
    def run(**fields: Any) -> None:
        as_json = fields.pop("as_json")
        if marketplaces := fields.get("marketplaces"):  # US,CA works, as in `sellers add`
            fields["marketplaces"] = ",".join(marketplaces).split(",")
        answer = _call(name, {key: value for key, value in fields.items() if value is not None})
        print_record(answer, as_json=as_json)
        if answer.get("notifications") == [] and fields["notify"]:
            print_note("No notification: Amazon has none for this, or nothing subscribes to it.")

    parameters = [_parameter(*each) for each in control.model_fields.items()]
    parameters.append(inspect.Parameter("as_json", _KEYWORD, default=False, annotation=JsonOption))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__doc__ = control.__doc__
    return run


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """A required field is an argument, and any other is an option. The server checks the value."""
    kind = _plain_type(field.annotation)
    if field.is_required():
        argument = typer.Argument(metavar=name.upper(), help=field.description)
        return inspect.Parameter(name, _KEYWORD, annotation=Annotated[kind, argument])
    flags = ["--seller"] if name == "seller_id" else []
    option = typer.Option(*flags, help=field.description)
    return inspect.Parameter(
        name, _KEYWORD, default=field.default, annotation=Annotated[kind, option]
    )


def _plain_type(annotation: Any) -> Any:
    """The type that Typer parses a field as, without its limits or None."""
    if get_origin(annotation) is list:
        return list[str]
    if arguments := get_args(annotation):
        return _plain_type(arguments[0])
    return annotation if annotation in (bool, int, float) else str


def _call(name: str, body: dict[str, Any]) -> dict[str, Any]:
    url = os.environ.get(URL_VARIABLE, "")
    if not is_loopback(url):
        raise Problem(f"{URL_VARIABLE} does not name a local Amazon. {_LOAD_ENV}")
    try:
        response = urllib3.request(
            "POST",
            f"{url}/{name}",
            body=json.dumps(body),
            headers={"Content-Type": "application/json"},
            retries=False,
            timeout=120,
        )
        answer: dict[str, Any] = response.json()
    except (urllib3.exceptions.HTTPError, ValueError):
        raise Unavailable(f"No local Amazon answers at {url}. {_LOAD_ENV}") from None
    if response.status != 200:
        raise Problem(answer["message"])
    return answer


for _name, _control in CONTROLS.items():
    app.command(_name)(_command(_name, _control))
