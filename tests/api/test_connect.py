"""The commands and `Inbox.connect` find the same stack, in the region that `cdk` deploys to."""

import boto3
import pytest

from spapi_inbox import Inbox, Problem
from spapi_inbox.admin.deployment import Deployment, operator_clients

PROFILES = "[default]\nregion = ca-central-1\n[profile prod]\nregion = sa-east-1\n[profile bare]\n"


def test_connect_finds_the_stack_as_the_commands_do(tmp_path, monkeypatch):
    asked = []

    def find(stack, aws):
        asked.append(stack)
        return Deployment(stack, {}, None)

    monkeypatch.setattr("spapi_inbox.admin.python_api.find_deployment", find)
    monkeypatch.chdir(tmp_path)
    Inbox.connect()
    for name in ("spapi-inbox", "other"):
        (tmp_path / f"{name}.toml").write_text(f'application_ids = ["a"]\nstack_name = "{name}-1"')
    Inbox.connect()
    Inbox.connect(config="other.toml")
    monkeypatch.setenv("SPAPI_INBOX_STACK", "variable")
    Inbox.connect()
    Inbox.connect("argument")
    with pytest.raises(Problem, match="empty"):
        Inbox.connect("")
    assert asked == ["spapi-inbox", "spapi-inbox-1", "other-1", "variable", "argument"]


def test_the_region_is_chosen_in_the_order_of_cdk(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(PROFILES)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    for variable, value, region in [
        ("AWS_PROFILE", "bare", "ca-central-1"),
        ("AWS_PROFILE", "prod", "sa-east-1"),
        ("AMAZON_DEFAULT_REGION", "us-west-1", "us-west-1"),
        ("AWS_DEFAULT_REGION", "us-west-2", "us-west-2"),
        ("AMAZON_REGION", "eu-west-1", "eu-west-1"),
        ("AWS_REGION", "eu-west-2", "eu-west-2"),
    ]:
        monkeypatch.setenv(variable, value)
        assert operator_clients()("sts").meta.region_name == region
    session = boto3.Session(region_name="ap-south-1")
    assert operator_clients(session)("sts").meta.region_name == "ap-south-1"
