"""`health` as a user runs it, when the deployment can't be found."""

import os
import subprocess
import sys

import pytest

from spapi_inbox.local.emulator import emulator


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    """The variables of an emulator with no stack. They also turn metadata look-ups off."""
    with emulator(tmp_path_factory.mktemp("emulator")) as variables:
        yield variables


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "No AWS credentials"),
        ({"AWS_REGION": "eu-west-1"}, "no stack spapi-inbox in eu-west-1"),
        ({"SPAPI_INBOX_STACK": "other"}, "no stack other in us-east-1"),
    ],
)
def test_it_gives_one_line_and_no_traceback(aws, tmp_path, changes, words):
    result = subprocess.run(
        [sys.executable, "-m", "spapi_inbox", "health"],
        env={"PATH": os.environ["PATH"]} | aws | changes,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert words in line
