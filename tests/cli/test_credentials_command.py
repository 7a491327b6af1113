import json

import pytest

from spapi_inbox.store.notices import SECRET, Notice
from spapi_inbox.store.secrets import Credentials
from tests.world import SELLER


@pytest.mark.parametrize(
    ("options", "template"),
    [
        ((), "ID\nSECRET\n"),
        ((), "\ufeff ID \r\nSECRET"),
        (("--client-id", "ID"), "SECRET\n"),
        ((), '{"client_id": "ID", "client_secret": "SECRET"}'),
        ((), '\ufeff{\r\n  "client_id": "ID",\r\n  "client_secret": "SECRET"\r\n}\r\n'),
        (("--client-id", "ID"), '{"client_secret": "SECRET"}'),
    ],
)
def test_credentials_are_taken_as_people_give_them(world, cli, options, template):
    id, secret = world.amazon.client_id, world.amazon.rotate_secret()
    text = template.replace("ID", id).replace("SECRET", secret)
    result = cli("credentials", "set", *(o.replace("ID", id) for o in options), input=text)
    assert result.exit_code == 0
    assert "sellers add" in result.stderr
    assert world.services.store.secrets.credentials() == Credentials(id, secret)
    assert secret not in result.output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id\ncanary\n", "Amazon refuses"),
        ("canary\n", "Client secret is missing"),
        ("", "Client id is missing"),
        ('{"client_secret": "canary"', "not JSON"),
        ('{"secret": "canary"}', '"client_id" and "client_secret"'),
        ('{"client_id": "", "client_secret": "canary"}', "Both"),
    ],
)
def test_wrong_credentials_replace_nothing_and_are_not_echoed(world, cli, text, cause):
    before = world.services.store.secrets.credentials()
    result = cli("credentials", "set", input=text)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert "canary" not in result.output
    assert world.services.store.secrets.credentials() == before


def test_credentials_are_stored_with_a_warning_when_amazon_does_not_answer(world, cli):
    world.amazon.inject("drop", operation="token")
    result = cli("credentials", "set", "--json", input="id\nsecret\n")
    assert result.exit_code == 0
    assert "not checked" in result.stderr
    assert json.loads(result.stdout)["checked"] is False
    assert world.services.store.secrets.credentials() == Credentials("id", "secret")


def test_new_credentials_end_the_expiry_notice_and_wake_faulted_lanes(world, cli):
    world.add_seller(sweeps=False)
    services = world.services
    services.store.table.write(
        services.store.notices.put(Notice(SECRET, "soon", world.clock.now()))
    )
    secret = world.amazon.rotate_secret()
    world.notify(world.amazon.create(SELLER, "US", "A"))
    world.run_until(lambda: world.lane().resume_at > world.clock.now() + 60, 3600, step=10)
    cli("credentials", "set", input=f"{world.amazon.client_id}\n{secret}\n")
    world.run(5)
    assert world.copy() == world.truth()
    assert services.store.notices.latest() == {}


def test_a_terminal_is_asked_for_both_and_shown_no_secret(world, cli, monkeypatch):
    monkeypatch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    id, secret = world.amazon.client_id, world.amazon.rotate_secret()
    result = cli("credentials", "set", input=f"{id}\n{secret}\n")
    assert world.services.store.secrets.credentials() == Credentials(id, secret)
    assert "Client secret:" in result.output
    assert secret not in result.output
