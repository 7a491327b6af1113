"""A seller's life, its feeds and the deployment's health, over HTTP."""

from spapi_inbox.local.simulator import Issue
from tests.api.shop import imported, json_rows
from tests.triage.queues import Queues
from tests.world import SELLER

PATH = f"/v1/sellers/{SELLER}"


def statuses(answer):
    return [seller["status"] for seller in answer["items"]]


def test_a_seller_is_added_paused_and_resumed(world, http, cli):
    token = world.amazon.add_seller(SELLER, ["US", "CA"])
    world.amazon.seed_catalogue(SELLER, "CA", 2)
    new = {"seller_id": SELLER, "refresh_token": token, "subscribe": False}
    [added] = http.request("POST", "/v1/sellers", body=new).json["items"]
    assert sorted(added["marketplaces"]) == ["CA", "US"]
    world.run(60)
    assert len(http.all("/v1/listings")) == 2
    assert http.all("/v1/sellers") == json_rows(cli("sellers", "list", "--json"))

    assert statuses(http.request("POST", f"{PATH}/pause").json) == ["paused"]
    assert statuses(http.get(PATH)) == ["paused"]
    assert statuses(http.request("POST", f"{PATH}/resume").json) == ["active"]


def test_a_removal_answers_at_once_and_erases_later(world, http):
    imported(world, 3)
    began = world.clock.now()
    answer = http.request("DELETE", PATH)
    assert (answer.status, statuses(answer.json)) == (202, ["removing"])
    assert world.clock.now() - began < 1
    again = {"seller_id": SELLER, "refresh_token": world.amazon.add_seller(SELLER, ["US"])}
    assert http.request("POST", "/v1/sellers", body=again).failure == (409, "refused")

    http.inbox.continue_removals(within=600)
    assert http.request("GET", PATH).failure == (404, "not_found")
    assert http.all("/v1/listings") == []


def test_a_feeds_issues_come_in_pages(world, http):
    world.add_seller(sweeps=False)
    issues = {f"S{n}": Issue(severity="ERROR" if n else "WARNING") for n in range(5)}
    world.deliver(world.amazon.finish_feed(SELLER, "US", issues=issues))
    world.run(30)
    [feed] = http.all("/v1/feeds", state="done")
    pages = list(http.pages(f"/v1/feeds/{feed['feed_id']}", rejected=True, limit=3))
    assert [[issue["sku"] for issue in page["issues"]] for page in pages] == [
        ["S1", "S2", "S3"],
        ["S4"],
    ]
    assert feed.items() <= pages[0].items()


def test_health_is_the_python_apis_report(world, http):
    world.aws.sqs = Queues(world.clock)
    imported(world, 1)
    report = http.inbox.health()
    answer = http.get("/v1/health")
    assert answer["verdict"] == report.verdict
    assert answer.keys() == report.as_dict().keys()
