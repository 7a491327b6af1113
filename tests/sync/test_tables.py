"""What the tables hold, and how they live beside the user's own."""

import json
from dataclasses import replace

import pytest

from spapi_inbox import Inbox
from spapi_inbox.events import FlatListing
from spapi_inbox.local.simulator import Issue
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.sync import values
from tests.api.shop import OTHER, imported, stock
from tests.pipeline.test_toy_kind import TOYS
from tests.sync.following import edit, sync, the_copy
from tests.sync.tables import Tables
from tests.world import SELLER

NOTES = (
    "CREATE TABLE notes (seller_id text, marketplace_id text, sku text, "
    "FOREIGN KEY (seller_id, marketplace_id, sku) REFERENCES spapi_listings {})"
)
A_NOTE_EACH = "INSERT INTO notes SELECT seller_id, marketplace_id, sku FROM spapi_listings"


def test_the_tables_equal_the_copy_through_changes_and_removals(world, tables):
    stock(world)
    sync(world, tables)
    assert tables.listings() == the_copy(world)
    sellers = tables.sql("SELECT seller_id, region, marketplaces FROM spapi_sellers ORDER BY 1")
    assert [tuple(row.values())[:2] for row in sellers] == [(SELLER, "na"), (OTHER, "eu")]
    assert sellers[1]["marketplaces"] == ["DE"]

    for issues in ([Issue(code="1"), Issue(code="2")], [Issue(code="2")], []):
        edit(world, "WARNED", issues=issues, price="1234567.10")
        assert sync(world, tables) == 1
        assert tables.listings() == the_copy(world)
    assert tables.column("SELECT price FROM spapi_listings WHERE sku = 'WARNED'") == ["1234567.10"]

    Inbox(world.services).remove_seller(SELLER)
    sync(world, tables)
    assert tables.listings() == the_copy(world)
    assert tables.column("SELECT seller_id FROM spapi_sellers") == [OTHER]


def test_removing_a_marketplace_leaves_the_users_rows_about_the_others(world, tables):
    stock(world)
    sync(world, tables)
    tables.sql(NOTES.format("ON DELETE CASCADE"))
    tables.sql(A_NOTE_EACH)
    Inbox(world.services).remove_seller(SELLER, ["CA"])
    sync(world, tables)
    assert tables.listings() == the_copy(world)
    assert {tuple(row.values()) for row in tables.sql("SELECT * FROM notes")} == {*the_copy(world)}


def test_a_foreign_key_that_forbids_a_removal_is_named_and_sync_goes_on_without_it(world, tables):
    stock(world)
    sync(world, tables)
    tables.sql(NOTES.format(""))
    tables.sql(A_NOTE_EACH)
    Inbox(world.services).remove_seller(OTHER)
    with pytest.raises(Problem, match="foreign key of yours"):
        sync(world, tables)
    tables.sql("DELETE FROM notes")
    sync(world, tables)
    assert tables.listings() == the_copy(world)


def test_a_new_column_or_kind_is_filled_under_the_users_views_and_keys(world, tables):
    class OlderListing(FlatListing):
        @classmethod
        def model_json_schema(cls):
            schema = super().model_json_schema()
            del schema["properties"]["title"]
            return schema

    imported(world, 4)
    sync(world, tables, flats={"listing": OlderListing})
    tables.sql(NOTES.format("ON DELETE CASCADE"))
    tables.sql(A_NOTE_EACH)
    tables.sql("CREATE VIEW prices AS SELECT sku, price FROM spapi_listings")
    sync(world, tables, flats={"listing": FlatListing, "toy": TOYS.flat})
    assert tables.listings() == the_copy(world)
    assert len(tables.sql("SELECT * FROM prices JOIN notes USING (sku)")) == 4
    assert tables.sql("SELECT name, colour, item FROM spapi_toys") == []


def test_a_table_that_was_dropped_is_made_and_filled_again(world, tables):
    stock(world)
    sync(world, tables)
    tables.sql("DROP TABLE spapi_listing_issues")
    sync(world, tables)
    assert tables.listings() == the_copy(world)


def stores_any_text(world, tables):
    odd, spelled = 'O\'B "%s" :x \\u0000 é😀 \0 \ud800', 'O\'B "%s" :x \\u0000 é😀 \\u0000 \\ud800'
    world.add_seller(sweeps=False)
    fields = {"title": odd, "issues": [Issue(message=odd)], "attributes": {odd: odd}}
    world.notify(*(world.amazon.create(SELLER, "US", sku, **fields) for sku in ("A", "A\0")))
    world.run(10)
    sync(world, tables)
    listings = {sku: listing for (_, _, sku), listing in tables.listings().items()}
    assert listings.keys() == {"A", "A\\u0000"}
    for listing in listings.values():
        assert listing["title"] == listing["issues"][0]["message"] == spelled
        assert listing["item"]["attributes"][spelled][0]["value"] == spelled


def test_nul_and_lone_surrogates_are_spelled_out_and_other_text_is_kept(world, tables):
    stores_any_text(world, tables)


def test_a_database_in_sql_ascii_takes_any_text(world, server):
    stores_any_text(world, Tables(server.new_database("SQL_ASCII")))


def test_a_price_time_or_number_that_is_not_one_is_null(world, tables):
    def spoiled(change):
        if change.copy is None:
            return change
        asin = "".join(chr(0x4E00 + number * 7919 % 20000) for number in range(3000))
        fields = {"price": "12,50", "changed_at": "soon", "quantity": 10**30, "asin": asin}
        flat = change.copy.flat.model_copy(update=fields)
        document = json.dumps({"a": [float("nan"), -float("inf")], "b": 'NaN " Infinity'})
        return replace(change, copy=replace(change.copy, flat=flat, document=document))

    def changes(after):
        page = Inbox(world.services).changes(after)
        return replace(page, items=list(map(spoiled, page.items)))

    imported(world, 1)
    sync(world, tables, changes=changes)
    [row] = tables.listings().values()
    assert (row["price"], row["changed_at"], row["quantity"]) == (None, None, None)
    assert row["item"] == {"a": [None, None], "b": 'NaN " Infinity'}


@pytest.mark.parametrize("amount", ["", "NaN", "Infinity", "1e999999", "１２", "1_0", "1.0\n", "."])
def test_only_a_plain_number_is_money(amount):
    assert values.money(amount) is None


def test_postgresql_gets_its_own_types(world, server):
    tables = Tables(server.new_schema())
    sync(world, tables)
    rows = tables.sql("SELECT * FROM information_schema.columns WHERE table_name='spapi_listings'")
    types = {row["column_name"]: row["data_type"] for row in rows}
    assert [types[name] for name in ("price", "changed_at", "buyable", "quantity", "item")] == [
        *("numeric", "timestamp with time zone", "boolean", "bigint", "jsonb")
    ]
