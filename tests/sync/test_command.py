"""The command. Each mistake gets one line, and changes nothing."""

import sys
from dataclasses import replace

import pytest

from spapi_inbox.runtime.clock import MINUTE, iso
from spapi_inbox.store.status import Survey
from tests.api.shop import imported
from tests.sync.following import edit, the_copy
from tests.sync.postgres import PASSWORD
from tests.sync.tables import Tables
from tests.world import SELLER


def refusal(result):
    assert result.exit_code == 1
    [line] = result.output.splitlines()
    return line


def test_it_says_what_it_wrote(world, cli):
    imported(world, 3)
    world.events()
    assert cli("sync", "sqlite:///shop.db").stderr == "4 changes written. Up to date.\n"
    assert Tables("sqlite:///shop.db").listings() == the_copy(world)


def test_it_is_not_up_to_date_while_the_publisher_is_stopped(world, cli):
    imported(world, 2)
    world.events()
    cli("sync", "sqlite:///shop.db")
    stopped_at = world.clock.now()
    world.notify(world.amazon.edit(SELLER, "US", "SKU-000000", title="New"))
    world.run(10 * MINUTE)
    world.services.store.surveys.put(Survey(world.clock.now(), canary_waiting_since=stopped_at))

    assert "publisher is" in cli("sync", "sqlite:///shop.db").stderr
    [state] = Tables("sqlite:///shop.db").sql("SELECT * FROM spapi_sync")
    assert state["current_as_of"] < iso(stopped_at + 2 * MINUTE)
    world.events()
    assert cli("sync", "sqlite:///shop.db").stderr == "1 change written. Up to date.\n"


def test_it_is_not_up_to_date_while_one_shard_of_the_stream_lags(world, cli):
    world.services.store.publisher.note_lag(world.clock.now())
    assert "publisher is 600 s behind" in cli("sync", "sqlite:///shop.db").stderr


@pytest.mark.parametrize(
    "url",
    [
        *("", "shop.db", "sqlite://", "sqlite://shop.db", "sqlite:///:memory:", "sqlite:///."),
        *("sqlite:///no/folder.db", "sqlite:///shop.db?mode=ro", "mysql://u:hunter2@127.0.0.1:1/d"),
        "postgresql://u:hunter2@127.0.0.1:1/d",
        "postgresql://u:hunter2@127.0.0.1:port/d",
        "postgresql://u:hunter2%zz@127.0.0.1:1/d",
        "postgresql://u:a@hunter2@127.0.0.1:1/d",
        "postgresql://127.0.0.1:1/hunter2@127.0.0.1:1/d",
        "postgresql://127.0.0.1:hunter2/d",
        "postgresql://u:hunter2@[::1/d",
        "postgresql://u@127.0.0.1:1/d?password=hunter2&colour=red",
        "postgresql://u@127.0.0.1:1/d?password=a&hunter2=b",
        "postgresql://u:a/b?hunter2=c@127.0.0.1:1/d",
    ],
)
def test_a_bad_url_is_refused_without_its_password(cli, tmp_path, monkeypatch, url):
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.1")  # however the URL is misread
    monkeypatch.setenv("PGPORT", "1")
    assert "hunter2" not in refusal(cli("sync", url, "--follow"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("query", "named"), [("schema=public", "search_path"), ("sslmode=disable&pool=5", "`pool`")]
)
def test_a_parameter_that_only_prisma_or_rails_knows_is_named(cli, query, named):
    assert named in refusal(cli("sync", f"postgresql://u:hunter2@127.0.0.1:1/d?{query}"))


def test_a_file_that_is_no_database_is_left_as_it_is(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("Buy milk. " * 50)
    assert "not a database" in refusal(cli("sync", "sqlite:///notes.txt"))
    assert (tmp_path / "notes.txt").read_text() == "Buy milk. " * 50


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert "spapi-inbox[sync]" in refusal(cli("sync", "sqlite:///shop.db"))


def test_a_refused_password_is_not_shown_or_retried(cli, server):
    line = refusal(cli("sync", server.url("postgres", "hunter2"), "--follow"))
    assert "password authentication failed" in line
    assert "hunter2" not in line


def test_the_password_can_come_from_libpqs_variable_or_file(cli, server, monkeypatch, tmp_path):
    url = server.new_schema().replace(f":{PASSWORD}", "")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert cli("sync", url).exit_code == 0
    monkeypatch.delenv("PGPASSWORD")
    (tmp_path / "pgpass").touch(0o600)
    (tmp_path / "pgpass").write_text(f"*:*:*:*:{PASSWORD}")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    assert cli("sync", url.replace("postgresql:", "postgres:")).exit_code == 0


def test_a_database_that_cannot_hold_all_text_is_refused(cli, server):
    assert "LATIN1" in refusal(cli("sync", server.new_database("LATIN1")))


@pytest.mark.parametrize("name", ["spapi_listing_issues", "spapi_sync"])
def test_a_table_of_the_users_with_our_name_is_left_alone(cli, tables, name):
    tables.sql(f"CREATE TABLE {name} AS SELECT 'mine' AS sku")
    assert name in refusal(cli("sync", tables.url))
    assert tables.names() == [name]
    assert tables.sql(f"SELECT * FROM {name}") == [{"sku": "mine"}]


@pytest.mark.parametrize("what", ["TABLE", "VIEW"])
def test_a_batch_column_alone_does_not_make_a_table_ours(cli, tables, what):
    tables.sql(f"CREATE {what} spapi_listings AS SELECT 'mine' AS sku, 1 AS _batch")
    assert "did not make" in refusal(cli("sync", tables.url))
    assert tables.sql("SELECT * FROM spapi_listings") == [{"sku": "mine", "_batch": 1}]


def test_a_server_may_show_dates_in_any_style(cli, server):
    url = server.new_schema() + "%20-cDateStyle%3DSQL,DMY"
    assert [cli("sync", url).exit_code for _ in range(2)] == [0, 0]


def test_a_mangled_cursor_is_refused_with_a_cure_that_works(world, cli, tables):
    imported(world, 2)
    cli("sync", tables.url)
    tables.sql("UPDATE spapi_sync SET cursor = 'x' || cursor")
    before = tables.listings(), tables.sql("SELECT * FROM spapi_sync")
    edit(world, "SKU-000000", title="New")
    line = refusal(cli("sync", tables.url))
    assert (tables.listings(), tables.sql("SELECT * FROM spapi_sync")) == before
    tables.sql(line.split("`")[1])
    assert cli("sync", tables.url).exit_code == 0
    assert tables.listings() == the_copy(world)


def test_another_stacks_database_is_refused_until_it_is_given_up(world, cli, tables):
    imported(world, 2)
    cli("sync", tables.url)
    tables.sql("UPDATE spapi_listings SET sku = 'THEIRS' WHERE sku = 'SKU-000000'")
    before = tables.listings()
    world.services.environment = replace(world.environment, bucket="in-another-account")
    line = refusal(cli("sync", tables.url))
    assert "another stack" in line
    assert tables.listings() == before
    tables.sql(line.split("`")[1])
    assert cli("sync", tables.url).exit_code == 0
    assert tables.listings() == the_copy(world)
