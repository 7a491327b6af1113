"""Options made from a kind's filters."""

import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Annotated, Any

import typer

from spapi_inbox.admin.queries.spec import Filter, Form, QuerySpec
from spapi_inbox.cli.scope import filter_option

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def with_filters(spec: QuerySpec, *, argument: bool = False, only: Iterable[str] = ()) -> Decorator:
    """Turn a command's `**filters` into options, and with `argument` into a record's name too."""

    def decorate(command: Command) -> Command:
        context, *own, _ = inspect.signature(command).parameters.values()
        added = [_parameter("name_argument", _argument(spec), None)] if argument else []
        added += [_option(spec.filters[name]) for name in only or spec.filters]
        parameters = [context, *added, *own]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def chosen(context: typer.Context, spec: QuerySpec, options: dict[str, Any]) -> Any:
    """The filters that the command line gave."""
    given = {name: value for name, value in options.items() if value and name in spec.filters}
    name = options.get("name_argument")
    if name is not None and set(given.setdefault(spec.key_filter, [name])) != {name}:
        flag = _flag(spec.key_filter)
        context.fail(f"Give the {spec.label} as an argument or with {flag}, not both.")
    return given


def _argument(spec: QuerySpec) -> Any:
    help = "Exactly as listed. Put -- before one that starts with -."
    return Annotated[str | None, typer.Argument(metavar=spec.label.upper(), help=help)]


def _option(filter: Filter) -> inspect.Parameter:
    flag = _flag(filter.name)
    if filter.form is Form.FLAG:
        return _parameter(filter.name, Annotated[bool, typer.Option(flag, help=filter.help)], False)
    type: Any = list[str]
    option = filter_option(flag, filter.metavar, filter.help)
    if filter.choices:
        choices = {choice: choice.lower() for choice in filter.choices}
        type = list[StrEnum(filter.name, choices)]  # type: ignore[misc]
        option = typer.Option(flag, case_sensitive=False, help=f"{filter.help} Repeatable.")
    return _parameter(filter.name, Annotated[type | None, option], None)


def _flag(name: str) -> str:
    return "--seller" if name == "seller_id" else f"--{name.replace('_', '-')}"


def _parameter(name: str, annotation: Any, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Parameter(name, kind, default=default, annotation=annotation)
