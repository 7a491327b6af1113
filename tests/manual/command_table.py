"""The table of commands in docs/commands.md. To rewrite it: python -m tests.manual.command_table"""

from pathlib import Path

from typer.main import get_command

from spapi_inbox.cli.main import app

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/commands.md"
HEADING = "| Command | What it does | Options |\n|---|---|---|\n"


def commands(command=None, words=()):
    """Every command and group, by the words that name it."""
    command = command or get_command(app)
    yield words, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, (*words, name))


def page():
    rows = [_row(words, each) for words, each in commands() if not hasattr(each, "commands")]
    return PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING + "".join(rows)


def _row(words, command):
    arguments = [_argument(each) for each in command.params if each.param_type_name == "argument"]
    options = [
        f"`{(each.secondary_opts if each.default is True else each.opts)[0]}`"
        for each in command.params
        if each.param_type_name == "option"
    ]
    summary = command.help.partition("\n")[0]
    return f"| `{' '.join([*words, *arguments])}` | {summary} | {' '.join(options)} |\n"


def _argument(argument):
    name = (argument.metavar or argument.name.upper()) + ("..." if argument.nargs < 0 else "")
    return name if argument.required else f"[{name}]"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
