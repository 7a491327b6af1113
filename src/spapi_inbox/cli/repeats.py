"""An option that takes one value must not be given two: the parser would keep only the last."""

from copy import copy
from typing import Any


def refuse_repeats(command: Any, arguments: list[str], parent: Any) -> None:
    """Check a command line, down through its subcommands. The real parse reports other mistakes."""
    single = [p for p in command.params if p.param_type_name == "option" and not p.multiple]
    collector = copy(command)
    collector.params = list(map(_collecting, single))
    collector.params += [param for param in command.params if param not in single]
    context = command.context_class(collector, parent=parent, resilient_parsing=True)
    given, rest, _ = collector.make_parser(context).parse_args(list(arguments))
    for option in single:
        if len(set(given.get(option.name, ()))) > 1:
            name = "/".join([option.opts[0], *option.secondary_opts])
            parent.fail(f"{name} is given more than once, with different values. Give one.")
    if rest and (subcommand := getattr(command, "commands", {}).get(rest[0])):
        refuse_repeats(subcommand, rest[1:], parent)


def _collecting(option: Any) -> Any:
    collecting = copy(option)
    collecting.multiple = True
    return collecting
