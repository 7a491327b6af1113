"""The routes that every kind of record gets."""

import pytest

from spapi_inbox.admin.queries import selection
from spapi_inbox.local.simulator import Issue
from spapi_inbox.web import paging
from tests.api.shop import ODD_SKUS, OTHER, imported, json_rows, stock
from tests.pipeline.test_toy_kind import world as toy_world  # noqa: F401
from tests.web.client import Client
from tests.world import SELLER

LAMBDA_LIMIT = 6 * 1024 * 1024
FILTERS = [
    {},
    {"seller_id": [OTHER]},
    {"marketplace": ["CA", "DE"]},
    {"sku": ["SHARED", "OFF"]},
    {"search": [" hid ", "off"]},
    {"search": ["b0shared"], "seller_id": [SELLER]},
    {"state": ["missing", "deleted"]},
    {"asin": ["B0SHARED00"]},
    {"severity": ["WARNING"]},
    {"problems": True},
    {"not_buyable": True},
    {"suppressed": True},
]


def options(filters):
    for name, value in filters.items():
        option = "--" + name.removesuffix("_id").replace("_", "-")
        if value is True:
            yield option
        else:
            yield from (f"{option}={each}" for each in value)


def test_commands_python_and_http_give_the_same_rows(world, http, cli):
    stock(world)
    for filters in FILTERS:
        from_python = [each.as_dict() for each in http.inbox.listings(**filters)]
        assert from_python, filters
        assert http.all("/v1/listings", limit=2, **filters) == from_python
        assert json_rows(cli("listings", "list", "--json", *options(filters))) == from_python
        assert http.get("/v1/listings/count", **filters)["count"] == len(from_python)


def test_a_sku_of_any_characters_can_be_paged_filtered_fetched_and_refreshed(world, http):
    skus = [*ODD_SKUS, "..", "a/../b", "record", "a&b=c", "100%", "😀"]
    imported(world, skus)
    world.notify(*(world.amazon.edit(SELLER, "US", sku, buyable=False) for sku in skus))
    world.run(10)
    world.events()
    assert [row["sku"] for row in http.all("/v1/listings", limit=1)] == sorted(skus)
    for sku in skus:
        [row] = http.all("/v1/listings", sku=sku)
        assert row["sku"] == sku
        assert http.get("/v1/listings/record", sku=sku) == row
        assert http.all("/v1/listings/history", sku=sku)[0]["sku"] == sku
        refreshed = http.request("POST", "/v1/listings/refresh", body={"sku": [sku]})
        assert refreshed.json == {"count": 1, "next": None}


def test_empty_parameters_mean_no_search_and_the_first_page(world, http):
    imported(world, 3)
    assert len(http.request("GET", "/v1/listings", "search=&after=").json["items"]) == 3
    assert http.request("GET", "/v1/changes", "after=").json["items"]


def test_one_record_must_be_named_so_that_only_one_matches(world, http):
    stock(world)
    assert http.request("GET", "/v1/listings/record", "sku=SHARED").failure == (400, "bad_request")
    assert http.request("GET", "/v1/listings/record", "sku=NONE").failure == (404, "not_found")
    assert http.get("/v1/listings/record", sku="SHARED", marketplace="DE")["seller_id"] == OTHER


def test_history_is_paged_exactly_while_it_grows(world, http):
    imported(world, ["A"])

    def restock(quantity):
        world.notify(world.amazon.edit(SELLER, "US", "A", quantity=quantity))
        world.run(10)
        world.events()

    for quantity in (101, 102, 103):
        restock(quantity)
    seen = []
    for number, page in enumerate(http.pages("/v1/listings/history", sku="A", limit=2)):
        seen += [change["after"]["quantity"] for change in page["items"]]
        restock(200 + number)
    assert seen[:3] == [103, 102, 101]
    assert len(seen) == len(set(seen))


def test_a_refresh_has_the_matches_read_again(world, http):
    imported(world, 3)
    world.amazon.edit(SELLER, "US", "SKU-000001", quantity=777)
    assert http.request("POST", "/v1/listings/refresh", body={}).json == {"count": 3, "next": None}
    world.run(10)
    assert http.get("/v1/listings/record", sku="SKU-000001")["quantity"] == 777


def test_a_large_refresh_goes_in_parts_that_cover_each_record_once(world, http, monkeypatch):
    monkeypatch.setattr(selection, "PAGE_EFFORT", 10)
    imported(world, 30)
    counts, after = [], ""
    while after is not None:
        part = http.request("POST", "/v1/listings/refresh", body={"after": after}).json
        counts.append(part["count"])
        after = part["next"]
    assert max(counts) < sum(counts) == 30


def test_a_record_that_amazon_has_not_shown_yet_is_among_the_dirty(world, http):
    imported(world, 1)
    http.request("POST", "/v1/listings/refresh", body={"sku": ["NEW"]})
    [row] = http.all("/v1/listings", dirty=True)
    assert (row["sku"], row["state"], row["item"]) == ("NEW", None, None)


def test_a_lone_surrogate_in_a_record_stops_nothing(world, http):
    imported(world, ["A"], issues=[Issue(message="half \ud83d")])
    assert http.all("/v1/listings")[0]["issues"][0]["message"].startswith("half ")
    assert [each["id"] for each in http.get("/v1/changes")["items"]] == ["na", "A"]


@pytest.mark.parametrize("path", ["/v1/listings", "/v1/changes"])
def test_pages_of_large_records_fit_lambdas_limit_and_lose_nothing(world, http, path):
    imported(world, 5, issues=[Issue(message='"' * 200_000)])  # Each quote is escaped twice.
    skus, query = [], {}
    for _ in range(5):
        answer = http.request("GET", path, query)
        assert answer.size < LAMBDA_LIMIT
        rows = [item.get("record", item) for item in answer.json["items"]]
        skus += [row["sku"] for row in rows if row.get("item")]
        if not (answer.json.get("next") or answer.json.get("more")):
            break
        query = {"after": answer.json.get("next") or answer.json["cursor"]}
    assert query
    assert sorted(skus) == sorted(world.truth())


def test_a_record_too_large_for_any_page_is_given_without_its_bulk(world, http, monkeypatch):
    monkeypatch.setattr(paging, "MAX_ROWS_BYTES", 200_000)
    imported(world, ["A", "C"])
    world.notify(world.amazon.create(SELLER, "US", "B", issues=[Issue(message="x" * 300_000)]))
    world.run(10)
    rows = http.all("/v1/listings")
    assert [(row["sku"], "truncated" in row, bool(row["item"])) for row in rows] == [
        ("A", False, True),
        ("B", True, False),
        ("C", False, True),
    ]
    assert http.get("/v1/listings/record", sku="B") == rows[1]


def test_a_new_kind_gets_its_routes_from_its_declarations(toy_world):  # noqa: F811
    http = Client(toy_world)
    toy_world.events()
    [ball] = http.all("/v1/toys", search="BA")
    assert (ball["name"], ball["colour"]) == ("ball", "red")
    assert http.get("/v1/toys/record", name="ball") == ball
    assert [each["colour"] for each in http.all("/v1/toys/history", name="ball")] == ["red"]
    assert "toy" in [each["kind"] for each in http.get("/v1/changes")["items"]]

    toy_world.toys["ball"] = "blue"
    assert http.request("POST", "/v1/toys/refresh", body={"name": ["ball"]}).json["count"] == 1
    toy_world.run(5)
    assert http.get("/v1/toys/record", name="ball")["colour"] == "blue"
