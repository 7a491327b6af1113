import html
import re

from botocore.exceptions import NoCredentialsError

from spapi_inbox.admin.api_record import to_time
from spapi_inbox.admin.triage.health import HealthPoint
from spapi_inbox.console import chart
from spapi_inbox.console.pages import VIEWS
from spapi_inbox.console.server import create_app
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.store.table import shard
from spapi_inbox.store.work_rows import SHARDS
from tests.console import scenes
from tests.triage.samples import order, sent
from tests.world import SELLER

LISTING = f"listing?seller={SELLER}&marketplace=US&sku="


def fill(world, count):
    """That many listings, inbox rows, holds and failed reads: one real one of each, copied."""
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", "SKU-1", buyable=False)
    world.deliver(sent("n1"), sent("h1", SellerId="A2STRANGER"))
    world.run(2)
    scenes.fail(world, "SKU-1", "Refused")
    dynamodb = world.aws.dynamodb
    for (pk, sk), row in list(dynamodb.rows.items()):
        for number in range(count):
            if pk.startswith(("work#", "listing#")):
                sku = f"COPY-{number}"
                key = (
                    f"{pk.rpartition('#')[0]}#{shard(sku, SHARDS)}",
                    sk.replace("SKU-1", sku),
                )
            elif pk.startswith(("inbox#", "hold#")):
                key = f"{pk}-{number}", sk
            else:
                break
            dynamodb.store(key, row | {"pk": key[0], "sk": key[1], "announce": None})


def test_no_page_reads_as_many_items_as_any_one_list_holds(world, client):
    fill(world, 4000)
    pages = [
        *("", "holds", "failures", "listings", LISTING + "COPY-7", "notification?id=n1"),
        *(f"listings?view={view}" for view in VIEWS),
        *(f"notifications?{query}" for query in ("", "text=none", "type=NONE", "state=noted")),
    ]
    reads = {}
    for page in pages:
        before = world.aws.dynamodb.items_read
        assert client.get(f"/secret/{page}").status_code == 200
        reads[page] = world.aws.dynamodb.items_read - before
    assert {page: count for page, count in reads.items() if count >= 4000} == {}
    assert max(reads[page] for page in ("holds", "listings", "notifications?")) < 400


def test_looking_further_back_keeps_the_filter_and_misses_nothing(world, client):
    world.add_seller(sweeps=False)
    for number in range(60):
        world.deliver(order(f"o{number}"), sent(f"n{number}"))
        world.run(0.01)
    first = client.get("/secret/notifications?type=ORDER_CHANGE").text
    link = html.unescape(re.search(r'href="([^"]+)">Look further back', first)[1])
    second = client.get(f"/secret/notifications{link}").text
    assert set(re.findall(r"\?id=(\w+)", first + second)) == {f"o{n}" for n in range(60)}
    assert "back to the oldest" in second


def test_a_sku_that_amazon_has_not_shown_yet_has_a_page(world, client):
    world.add_seller(sweeps=False)
    world.deliver(sent("n1"))
    assert "never read" in client.get(f"/secret/{LISTING}SKU-1").text
    assert client.get(f"/secret/{LISTING}OTHER").status_code == 404


def test_mistakes_and_aws_failures_are_named_on_the_page(world, client):
    assert "Narnia" in client.get("/secret/listings?marketplace=Narnia").text.split("alert")[1]
    assert "There is no notification n9" in client.get("/secret/notification?id=n9").text

    def signed_out(*call):
        raise NoCredentialsError

    world.aws.intercept = signed_out
    response = client.get("/secret/")
    assert (response.status_code, "No AWS credentials" in response.text) == (502, True)


def test_a_chart_is_to_scale_and_leaves_a_gap_where_the_heartbeat_stopped():
    now = 1000 * MINUTE
    points = [
        HealthPoint(to_time(now - ago * MINUTE), count, 0, 0)
        for ago, count in ((3, 0), (2, 50), (0, 200))
    ]
    flow = chart.flow(points, now)
    assert [label for _, label in flow.levels] == ["0", "100", "200"]
    assert [(bar.x, bar.height) for bar in flow.bars] == [(464, 1), (468, 25), (476, 100)]


def test_the_overview_shows_sellers_that_are_not_fully_read(world, client):
    (lane,) = world.add_seller(SELLER, ["US", "CA"])
    assert "not fully read" not in client.get("/secret/").text
    world.services.store.lanes.change(lane.id, closed_marketplace_ids=lane.marketplace_ids[1:])
    assert "<td>CA</td>" in client.get("/secret/").text
    world.amazon.revoke(SELLER)
    world.run(30)
    assert "<td>failing</td>" in client.get("/secret/").text


def test_any_time_in_the_address_gets_an_answer(client):
    times = ("9999-12-31T23:59:59-23:00", "soon")
    answers = [client.get(f"/secret/notifications?until={time}").status_code for time in times]
    assert answers == [200, 400]


def test_a_pasted_order_number_finds_a_hold_and_holds_are_paged(world, client):
    world.deliver(*(order(f"o{n}", AmazonOrderId=f"112-0000000-{n:07}") for n in range(52)))
    found = client.get("/secret/notifications?order=+112-0000000-0000051+").text
    (link,) = re.findall(r'href="([^"]+holds\?id=[^"]+)"', found)
    assert "112-0000000-0000051" in client.get(link).text
    first = client.get("/secret/holds").text
    link = html.unescape(re.search(r'href="([^"]+)">Next holds', first)[1])
    shown = re.findall(r"112-0000000-\d+", first + client.get(f"/secret/holds{link}").text)
    assert len(shown) == len(set(shown)) == 52


def test_a_refresh_from_the_failures_page_returns_there(world, client):
    fill(world, 0)
    query = f"seller={SELLER}&marketplace=US&sku=SKU-1&back=failures"
    response = client.post(f"/secret/refresh?{query}", headers={"Origin": "http://localhost"})
    assert (response.status_code, response.location) == (303, "/secret/failures?done=marked")


def test_a_notification_that_is_not_reprocessed_says_why(world):
    fill(world, 0)
    world.deploy(application_ids=["amzn1.sp.solution.another"])
    client = create_app(world.services, "secret").test_client()
    response = client.post("/secret/reprocess?id=n1", headers={"Origin": "http://localhost"})
    assert "Not reprocessed. It would be held." in response.text


def test_a_bug_is_a_server_error_and_its_text_is_not_shown(world, client):
    def intercept(*_):
        raise ZeroDivisionError("canary")

    world.aws.intercept = intercept
    response = client.get("/secret/holds")
    assert (response.status_code, "canary" in response.text) == (500, False)
