"""The README, the docs, the help and the messages name only what exists."""

import re

import pytest
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from tests.manual import command_table
from tests.manual.command_table import ROOT, commands

COMMANDS = dict(commands())
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SOURCES = [*ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.html"), *ROOT.glob("infra/*.py")]


def test_the_table_of_commands_is_current():
    assert command_table.PAGE.read_text(encoding="utf-8") == command_table.page()


def test_no_help_cuts_a_summary_short_or_leaves_an_option_unexplained():
    for words, command in COMMANDS.items():
        shown = CliRunner().invoke(app, [*words, "--help"], terminal_width=78).stdout
        assert "...\n" not in shown.partition("Commands:")[2], words
        assert command.help
        assert [each.name for each in command.params if not each.help] == [], words


def test_every_command_that_is_mentioned_exists_and_has_its_options():
    mentions = [
        (file.name, mention)
        for file in PAGES + SOURCES
        for mention in re.findall(
            r'(?:`|^ *|\| )spapi-inbox ([a-z-][^`"|\n]*)', _without_prose(file), re.MULTILINE
        )
    ]
    assert len(mentions) > 150
    assert [each for each in mentions if not _exists(each[1].split())] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_every_source_file_that_is_named_exists(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in _anchors(linked)
    for name in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert (ROOT / name).exists() or (ROOT / "src/spapi_inbox" / name).exists(), name


def _without_prose(file):
    """A line of prose may start with the product's name."""
    text = file.read_text(encoding="utf-8")
    if file.suffix != ".md":
        return text
    parts = text.split("```")
    parts[::2] = [re.sub(r"(?m)^ *spapi-inbox ", "", prose) for prose in parts[::2]]
    return "\n".join(parts)


def _exists(words):
    while words[0] in ("--config", "--stack") and len(words) > 2:
        words = words[2:]
    path = ()
    while words and hasattr(COMMANDS[path], "commands") and not words[0].startswith("-"):
        path = (*path, words.pop(0))
        if path not in COMMANDS:
            return False
    known = {name for each in COMMANDS[path].params for name in each.opts + each.secondary_opts}
    return {word for word in words if word.startswith("--")} <= known | {"--", "--help"}


def _anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
