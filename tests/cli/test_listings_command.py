import csv
import io
from pathlib import Path

import openpyxl
import pytest

from spapi_inbox import Inbox
from spapi_inbox.admin.queries import excel
from spapi_inbox.runtime.clock import HOUR, MINUTE
from tests.api.shop import ODD_SKUS, OTHER, US, imported, json_rows, stock
from tests.world import SELLER, World
from tests.world.dynamodb import aws_error


def listed(cli, *options):
    return [row["sku"] for row in json_rows(cli("listings", "list", "--json", *options))]


def csv_rows(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_get_list_and_export_give_the_same_row(world, cli):
    imported(world, ["A"])
    (row,) = json_rows(cli("listings", "get", "A", "--json"))
    contract = {
        "seller_id": SELLER,
        "marketplace_id": US,
        "sku": "A",
        "state": "present",
        "dirty": False,
        "generation": 1,
        "applied_generation": 1,
        "item": world.truth()["A"],
    }
    assert row.items() >= contract.items()
    assert row["read_at"].endswith("Z")
    assert json_rows(cli("listings", "list", "--json")) == [row]
    assert json_rows(cli("listings", "export", "--format", "jsonl")) == [row]
    assert Inbox(world.services).listing("A").as_dict() == row


def test_any_sku_works_byte_for_byte(world, cli):
    imported(world, ODD_SKUS)
    for sku in ODD_SKUS:
        assert json_rows(cli("listings", "get", "--json", "--", sku))[0]["sku"] == sku
        assert json_rows(cli("listings", "get", "--json", "--sku", sku))[0]["sku"] == sku
    assert listed(cli) == sorted(ODD_SKUS)
    assert len(cli("listings", "list").stdout.splitlines()) == 1 + len(ODD_SKUS)


def test_options_narrow_get_and_list(world, cli):
    stock(world)
    assert len(json_rows(cli("listings", "get", "SHARED", "--json"))) == 3
    assert cli("listings", "get", "SHARED").stdout.count(" B0SHARED00\n") == 3
    narrowed = cli("listings", "get", "SHARED", "--json", "--seller", SELLER, "--marketplace", "us")
    assert [row["marketplace_id"] for row in json_rows(narrowed)] == [US]
    assert listed(cli, "--seller", OTHER) == ["SHARED"]
    assert listed(cli, "--asin", "B0SHARED00", "--limit", "2") == ["SHARED", "SHARED"]
    assert listed(cli, "--not-buyable") == ["LOST", "OFF"]
    assert listed(cli, "--suppressed") == listed(cli, "--severity", "ERROR") == ["HIDDEN"]
    assert listed(cli, "--state", "deleted") == ["GONE"]
    assert listed(cli, "--dirty") == listed(cli, "--failed") == []


def test_get_tells_not_read_yet_from_not_found(world, cli):
    world.add_seller(sweeps=False)
    world.notify(world.amazon.create(SELLER, "US", "NEW"))
    for sku, words in (("NEW", "not read yet"), ("NEVER", "not found")):
        result = cli("listings", "get", sku, "--json")
        assert (result.exit_code, result.stdout) == (1, "")
        assert words in result.stderr
    assert (listed(cli), listed(cli, "--dirty")) == ([], ["NEW"])


@pytest.mark.parametrize(
    "arguments", ["get", "get A --sku B", "history", "list --state gone", "export --format xml"]
)
def test_wrong_usage_exits_with_2(cli, arguments):
    assert cli("listings", *arguments.split()).exit_code == 2


def test_history_shows_changes_newest_first_until_they_expire(world, cli):
    imported(world, ["A"], quantity=5)
    for fields in ({"quantity": 3}, {"buyable": False}):
        world.notify(world.amazon.edit(SELLER, "US", "A", **fields))
        world.run(5)
    world.events()
    rows = json_rows(cli("listings", "history", "A", "--json"))
    assert [row["changes"][0] for row in rows] == ["stopped_being_buyable", "quantity_changed"]
    assert "quantity 5 -> 3" in cli("listings", "history", "A").stdout
    days = world.services.settings.history_retention_days
    later = world.clock.now() + days * 24 * HOUR
    world.clock.now = lambda: later
    assert f"No change in the last {days} days" in cli("listings", "history", "A").stderr


def test_refresh_reads_one_sku_at_once_even_a_new_one(world, cli):
    imported(world, ["A"])
    world.amazon.edit(SELLER, "US", "A", quantity=0)
    world.amazon.create(SELLER, "US", "NEW")
    for sku in ("A", "NEW"):
        assert json_rows(cli("listings", "refresh", sku, "--json")) == [{"matched": 1, "marked": 1}]
    world.run(2)
    assert world.copy() == world.truth()


def test_refresh_asks_only_one_seller_for_an_unknown_sku(world, cli):
    stock(world)
    result = cli("listings", "refresh", "NEW")
    assert result.exit_code == 1
    assert "Name the seller" in result.stderr
    (row,) = json_rows(cli("listings", "refresh", "NEW", "--seller", SELLER, "--json"))
    assert row["marked"] == 2


def test_refresh_in_bulk_needs_yes(world, cli):
    stock(world)
    assert cli("listings", "refresh", "--not-buyable").exit_code == 1
    assert "Would refresh 2" in cli("listings", "refresh", "--not-buyable", "--dry-run").stderr
    assert listed(cli, "--dirty") == []
    cli("listings", "refresh", "--not-buyable", "--yes")
    assert listed(cli, "--dirty") == ["LOST", "OFF"]


class TestAWave:
    @pytest.fixture
    def world(self):
        return World(max_missing_listings=2)

    def test_confirming_deletes_only_what_amazon_still_lacks(self, world, cli):
        imported(world, ["A", "B", "BACK", "C", "KEPT"])
        world.notify(*(world.amazon.delete(SELLER, "US", sku) for sku in ("A", "B", "BACK", "C")))
        world.run(45 * MINUTE)
        assert cli("listings", "confirm-deleted").exit_code == 1
        cli("listings", "confirm-deleted", "--dry-run")
        world.run(5)
        assert len(listed(cli, "--state", "missing")) == 4
        world.amazon.restore(SELLER, "US", "BACK")
        cli("listings", "confirm-deleted", "--yes")
        world.run(5)
        assert listed(cli, "--state", "deleted") == ["A", "B", "C"]
        assert listed(cli, "--state", "present") == ["BACK", "KEPT"]


def test_a_csv_cell_that_starts_like_a_formula_stays_text(world, cli):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t1", " =1", "\uff1d1", "'=1"]
    plain = ['say "hi", twice', "Größe-商品", "two\nlines", "a=b", "'tis"]
    imported(world, formulas + plain, title="=cmd|' /C calc'!A0")
    rows = csv_rows(cli("listings", "export", "--format", "csv").stdout_bytes)
    assert {row["sku"] for row in rows} == {f"'{sku}" for sku in formulas} | set(plain)
    assert {row["title"] for row in rows} == {"'=cmd|' /C calc'!A0"}
    assert (rows[0]["buyable"], rows[0]["price"], rows[0]["last_error"]) == ("true", "19.99", "")


def test_an_export_that_fails_leaves_the_last_file(world, cli):
    imported(world, 3)
    assert cli("listings", "export", "-o", "all.csv").exit_code == 0

    def fail(role, service, operation, request, proceed):
        if operation == "batch_get_item":
            raise aws_error("InternalServerError")
        return proceed()

    world.aws.intercept = fail
    assert cli("listings", "export", "-o", "all.csv").exit_code == 1
    assert [path.name for path in Path().iterdir()] == ["all.csv"]
    assert len(csv_rows(Path("all.csv").read_bytes())) == 3


def test_an_export_names_the_file_that_it_cannot_write(cli):
    result = cli("listings", "export", "-o", "nowhere/all.csv")
    assert result.exit_code == 1
    assert "nowhere/all.csv can't be written" in result.stderr


def test_a_list_goes_on_from_the_cursor_that_it_prints(world, cli):
    imported(world, ["A", "B", "C"], title="Brass lamp")
    cursor = cli("listings", "list", "--limit", "2").stderr.split()[-1]
    assert listed(cli, "--after", cursor, "--search", "LAMP") == ["C"]
    assert cli("listings", "list", "--limit", "3").stderr == ""
    assert cli("listings", "count", "--search", "brass").stdout == "3\n"


def test_a_workbook_keeps_text_as_text_and_refuses_what_excel_cannot_hold(world, cli, monkeypatch):
    skus = ["00123", "1e5", "<r>a&b</r>", "=1+1", "http://a.example", "{=1}"]
    imported(world, skus)
    assert cli("listings", "export", "-o", "all.xlsx").exit_code == 0
    columns = {
        cells[0].value: cells[1:] for cells in openpyxl.load_workbook("all.xlsx").active.columns
    }
    assert [(cell.value, cell.data_type) for cell in columns["sku"]] == [(sku, "s") for sku in skus]
    assert (columns["price"][0].value, columns["buyable"][0].value) == (19.99, True)
    monkeypatch.setattr(excel, "MAX_ROWS", 5)
    assert "at most 5 listings" in cli("listings", "export", "-o", "more.xlsx").stderr
    assert [path.name for path in Path().iterdir()] == ["all.xlsx"]


def test_confirming_deletions_gives_its_counts_as_json(world, cli):
    imported(world, ["A"])
    result = cli("listings", "confirm-deleted", "--yes", "--json")
    assert json_rows(result) == [{"matched": 0, "marked": 0}]
