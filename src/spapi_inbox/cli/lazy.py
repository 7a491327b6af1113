"""A command group that imports a command's module only when that command is used."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import typer
from typer.core import TyperGroup
from typer.main import get_group


class Command(NamedTuple):
    name: str
    module: str  # in this package. Its `app` is one command, or a group, of that name.
    summary: str  # its line in the help


class LazyGroup(TyperGroup):
    table: ClassVar[Sequence[Command]]

    def __init__(self, **attributes: Any) -> None:
        super().__init__(**attributes)
        self.commands = _LazyCommands(self.table, self.commands)  # type: ignore[assignment]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(command.name, command.summary) for command in self.table])


class _LazyCommands(Mapping[str, Any]):
    """Typer's commands by name, each built when it is first looked up."""

    def __init__(self, table: Sequence[Command], built: Mapping[str, Any]) -> None:
        self._table = {command.name: command for command in table}
        self._built = dict(built)

    def __getitem__(self, name: str) -> Any:
        if name not in self._built:
            self._built[name] = _build(self._table[name])
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


def _build(command: Command) -> Any:
    parent = typer.Typer(rich_markup_mode=None)
    parent.add_typer(import_module(f"{__package__}.{command.module}").app)
    [built] = get_group(parent).commands.values()
    built.help = built.help or command.summary
    return built
