from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.admin.setup.application import amazon_urls
from spapi_inbox.cli.main import app
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import load_settings
from tests.subscriptions.account import SOURCE
from tests.world import APPLICATION
from tests.world.dynamodb import aws_error

FILE = Path("spapi-inbox.toml")


class NewAccount:
    """The two AWS clients that `setup` uses, and no stack unless `deployed`."""

    def __init__(self, world):
        self.world, self.amazon = world, world.amazon
        self.meta = SimpleNamespace(region_name="us-east-1")
        self.has_bus = self.deployed = False

    def get_caller_identity(self):
        return {"Account": "000000000000"}

    def describe_event_bus(self, **request):
        if not self.has_bus:
            raise aws_error("ResourceNotFoundException")

    def find(self, stack):
        if not self.deployed:
            raise Problem("There is no stack.")
        return Deployment(stack, {}, self.world.services)

    def setup(self, *options, input=None):
        input = input or f"{self.amazon.client_id}\r\n{self.amazon.client_secret}\r\n"
        result = CliRunner().invoke(
            app, ["setup", *options], input=input, obj=self.find, catch_exceptions=False
        )
        assert self.amazon.client_secret not in result.output
        return result


@pytest.fixture
def new(world, tmp_path, monkeypatch):
    account = NewAccount(world)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPAPI_INBOX_AMAZON_ENDPOINT", world.environment.amazon_endpoint)
    monkeypatch.setenv("SPAPI_INBOX_TOKEN_URL", world.environment.token_url)
    monkeypatch.setattr("spapi_inbox.admin.setup.steps.operator_clients", lambda: lambda _: account)
    monkeypatch.setattr(
        "spapi_inbox.admin.setup.steps.pooled_transport", lambda: world.amazon.handle
    )
    return account


def test_setup_writes_settings_but_no_secret_and_can_be_repeated(new):
    result = new.setup()
    assert result.exit_code == 0
    assert "cdk deploy" in result.stderr
    settings = load_settings(FILE)
    assert (settings.application_ids, settings.partner_event_source) == ((APPLICATION,), SOURCE)
    assert not settings.existing_partner_bus
    assert list(Path().iterdir()) == [FILE]
    assert new.amazon.client_secret not in FILE.read_text()

    edited = FILE.read_text() + "orders = true  # mine\n"
    FILE.write_text(edited)
    new.has_bus = True  # as after a deploy
    again = new.setup("--client-id", new.amazon.client_id, input=new.amazon.client_secret)
    assert again.exit_code == 0
    assert "If a failed deploy left it" in again.stderr
    assert FILE.read_text() == edited
    assert len(new.amazon.subscriptions.destinations) == 1


def test_the_source_is_added_to_a_file_as_people_save_it(new):
    mine = f'application_ids = ["{APPLICATION}"]\r\n[subscriptions]\r\norders = true # mine'
    FILE.write_bytes(mine.encode("utf-8-sig"))
    assert new.setup().exit_code == 0
    assert FILE.read_bytes().decode() == f'partner_event_source = "{SOURCE}"\r\n{mine}'


def test_the_source_can_be_put_off_and_a_bus_that_exists_is_shared(new):
    assert "--application-id" in new.setup("--no-eventbridge").stderr
    assert new.setup("--no-eventbridge", "--application-id", APPLICATION).exit_code == 0
    assert new.amazon.subscriptions.destinations == {}
    new.has_bus = True
    assert new.setup().exit_code == 0
    assert load_settings(FILE).existing_partner_bus


def test_another_source_in_the_file_is_not_overwritten(new):
    mine = f'application_ids = ["a"]\npartner_event_source = "{SOURCE}-other"\n'
    FILE.write_text(mine)
    assert new.setup().exit_code == 1
    assert FILE.read_text() == mine


@pytest.mark.parametrize(("input", "cause"), [("id\nwrong\n", "refuses"), ("id\n", "is missing")])
def test_bad_credentials_write_nothing(new, input, cause):
    result = new.setup(input=input)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not FILE.exists()


def test_a_destination_in_another_aws_region_is_explained(new):
    new.setup()
    FILE.unlink()
    new.meta.region_name = "eu-west-1"
    assert "Deploy in us-east-1" in new.setup().stderr


def test_a_stack_that_exists_gets_the_credentials(new):
    new.deployed = True
    secret = new.amazon.rotate_secret()
    assert new.setup().exit_code == 0
    assert new.world.services.store.secrets.credentials().client_secret == secret


def test_a_new_file_for_a_deployed_stack_says_so_and_does_not_disown_its_bus(new):
    new.world.deploy(partner_event_source=SOURCE)
    new.deployed = new.has_bus = True
    assert "already deployed" in new.setup().stderr
    assert not load_settings(FILE).existing_partner_bus


@pytest.mark.parametrize("options", [[], ["--no-eventbridge"]])
def test_a_new_file_for_a_deployed_stack_has_the_deployed_settings(new, options):
    new.world.deploy(
        application_ids=[APPLICATION, "second"],
        partner_event_source=SOURCE,
        alarm_email='o"ps😀@example.com',
        recheck_after_seconds=[],
        partner_rule_pattern={"detail": {"a b": [{"prefix": "x"}, {"numeric": [">", 1.5]}]}},
        subscriptions={
            "orders": True,
            "feeds": False,
            "offers": {"aggregation_minutes": 10, "marketplaces": ["US"]},
        },
    )
    new.deployed = True
    assert new.setup(*options).exit_code == 0
    assert load_settings(FILE).model_dump() == new.world.services.settings.model_dump()


def test_a_stack_deployed_without_a_source_gains_only_that(new):
    new.world.deploy(partner_event_source=None, full_sweep_hours=6)
    new.deployed = True
    assert new.setup().exit_code == 0
    expected = new.world.services.settings.model_dump() | {"partner_event_source": SOURCE}
    assert load_settings(FILE).model_dump() == expected
    assert f'APPLICATION"\npartner_event_source = "{SOURCE}"\n' in FILE.read_text()


@pytest.mark.parametrize(
    ("deployed", "cause"),
    [
        ({"partner_event_source": f"{SOURCE}-other"}, "has another partner_event_source"),
        ({"partner_rule_pattern": {"detail": [None]}}, "hold a null"),
    ],
)
def test_deployed_settings_that_cannot_be_kept_write_nothing(new, deployed, cause):
    new.world.deploy(**deployed)
    new.deployed = True
    assert cause in new.setup().stderr
    assert not FILE.exists()


def test_urls_come_from_the_variables_then_the_stack_then_the_defaults(world):
    assert amazon_urls({}, None).token_url.startswith("https://")
    assert amazon_urls({}, world.environment).token_url == world.environment.token_url
    variables = {"SPAPI_INBOX_TOKEN_URL": "http://localhost:1/t"}
    assert amazon_urls(variables, world.environment).token_url == "http://localhost:1/t"


@pytest.mark.parametrize("url", ["http://amazon.invalid", "ftp://127.0.0.1", "127.0.0.1:80"])
def test_a_secret_is_sent_only_by_https_or_within_this_machine(url):
    with pytest.raises(Problem, match="SPAPI_INBOX_TOKEN_URL"):
        amazon_urls({"SPAPI_INBOX_TOKEN_URL": url}, None)


def test_a_source_that_amazon_names_without_its_prefix_is_completed(new, monkeypatch):
    def shortened(*request):
        reply = honest(*request)
        short = f"sellingpartnerapi.amazon.com/{APPLICATION}"
        return reply._replace(body=reply.body.replace(SOURCE.encode(), short.encode()))

    honest = new.amazon.handle
    monkeypatch.setattr(new.amazon, "handle", shortened)
    assert new.setup().exit_code == 0
    assert load_settings(FILE).partner_event_source == SOURCE


def test_setup_refuses_an_unknown_region_and_writes_nothing(new):
    result = new.setup("--region", "us-east-1")
    assert (result.exit_code != 0, "us-east-1" in result.stderr) == (True, True)
    assert not FILE.exists()


def test_setup_does_not_take_a_bus_that_it_may_not_see_for_absent(new):
    def denied(**request):
        raise aws_error("AccessDeniedException")

    new.describe_event_bus = denied
    assert (new.setup().exit_code, FILE.exists()) == (1, False)


def test_setup_leaves_the_users_own_settings_and_says_what_to_change(new):
    FILE.write_text('application_ids = ["another"]\nexisting_partner_bus = false\n')
    new.has_bus = True
    said = " ".join(new.setup("--application-id", APPLICATION).stderr.split())
    assert f"application_ids lacks {APPLICATION}" in said
    assert "Set existing_partner_bus = true" in said
    assert load_settings(FILE).application_ids == ("another",)


def test_setup_names_a_file_that_it_cannot_write(new):
    Path(f"{FILE}.draft").mkdir()
    result = new.setup()
    assert (result.exit_code, "can't be written" in " ".join(result.stderr.split())) == (1, True)
