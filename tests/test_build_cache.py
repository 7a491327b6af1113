"""The cache of bundles and of the CDK toolkit."""

import os

import pytest

from spapi_inbox.project import cached


@pytest.fixture(autouse=True)
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def writing(text):
    return lambda folder: (folder / "file").write_text(text)


def test_of_two_builds_at_once_the_first_to_finish_is_kept():
    def overtaken(folder):
        writing("second")(folder)
        cached("kind", [b"input"], writing("first"))

    assert (cached("kind", [b"input"], overtaken) / "file").read_text() == "first"


def test_a_new_build_drops_only_those_that_are_long_unused():
    old, recent = (cached("kind", [name], writing("")) for name in (b"old", b"recent"))
    os.utime(old, (0, 0))
    new = cached("kind", [b"new"], writing(""))
    assert set(new.parent.iterdir()) == {recent, new}
