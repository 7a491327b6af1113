"""What readers, the console, the Python API and the HTTP API do, to record their calls."""

import re
from html import unescape

from spapi_inbox import Inbox
from spapi_inbox.admin.deployment import find_deployment
from spapi_inbox.console.server import create_app
from spapi_inbox.local.observer import notification_id, wait_for
from spapi_inbox.local.simulator import Issue
from spapi_inbox.store.table import encode
from tests.e2e.deployed import CONSOLE, PYTHON_API, READER


def read_everything(stack, seller, oversized):
    """Each query, as a reader and over HTTP. Some of what they find is in the bucket."""
    amazon = stack.amazon
    listing = amazon.create(seller, "US", "BULKY", issues=[Issue(message=oversized)])
    feed = amazon.finish_feed(seller, "US", issues={"BULKY": Issue(message=oversized)})
    held = amazon.message("ORDER_CHANGE", {"SellerId": "A1NOBODY", "P": oversized}, "A1NOBODY")
    bulky = amazon.notification(listing, channel="sqs")
    bulky["Payload"]["Padding"] = oversized
    stack.send([bulky, feed, held])
    stack.clean("BULKY", seller)
    [done] = wait_for(
        "the feed", lambda: stack.inbox.feeds.page(seller_id=seller, state="done").items
    )
    wait_for("the hold", lambda: list(stack.inbox.holds.search(seller_id="A1NOBODY")))

    with stack.acting_as(READER):
        inbox = Inbox.connect()
        assert list(inbox.history(inbox.listing("HUGE", seller_id=seller)))
        assert inbox.changes().items
        assert inbox.feeds.issues(done.feed_id).items
        assert inbox.notifications.find(notification_id(bulky))
        assert list(inbox.holds.search())
        assert inbox.health().verdict
    for command in ("listings list --problems", "sellers list", "inbox list", "changes"):
        stack.cli(*command.split(), "--json", caller=READER)
    stack.cli("sync", f"sqlite:///{stack.folder}/reader.db", caller=READER)

    for path in ("listings", "listings/count", "changes", "feeds", "sellers", "health"):
        stack.http("GET", f"/v1/{path}")
    assert stack.http("GET", "/v1/listings", not_buyable=True, failed=True)["items"] == []
    assert stack.http("GET", "/v1/listings", state="deleted", seller_id=seller)["items"] == []
    assert stack.http("GET", "/v1/listings/record", sku="BULKY", seller_id=seller)["item"]
    assert stack.http("GET", "/v1/listings/history", sku="HUGE", seller_id=seller)["items"]
    assert stack.http("GET", f"/v1/feeds/{done.feed_id}")["issues"]
    stack.cli("holds", "drop", "--seller", "A1NOBODY", "--yes")


def use_the_console(stack, seller):
    """Open one of each page that the links lead to, and press one of each button."""
    stack.send([stack.amazon.message("ORDER_CHANGE", {"SellerId": "A1NOBODY"}, "A1NOBODY")])
    wait_for("the hold", lambda: list(stack.inbox.holds.search(seller_id="A1NOBODY")))
    with stack.acting_as(CONSOLE):
        app = create_app(find_deployment(stack.environment.name).services, "secret")
        browser, waiting, seen = app.test_client(), [("href", "/secret/")], set()
        for attribute, url in waiting:
            if (path := url.partition("?")[0].removeprefix("/secret")) not in seen:
                seen.add(path)
                page = browser.open(url, method="GET" if attribute == "href" else "POST")
                assert page.status_code < 400, page.text
                links = re.findall(r'(href|method="post" action)="(/secret/[^"]*)"', page.text)
                waiting += [(attribute, unescape(link)) for attribute, link in links]
    assert {rule.rule for rule in app.url_map.iter_rules() if not rule.arguments} <= seen
    stack.cli("holds", "drop", "--seller", "A1NOBODY", "--yes")


def manage_from_python(stack, seller="A1PYTHON"):
    token = _open_account(stack, seller)
    with stack.acting_as(PYTHON_API):
        inbox = Inbox.connect()
        inbox.add_seller(seller, refresh_token=token)
        stack.clean("SKU-000000", seller)
        assert inbox.refresh(seller_id=seller) == 1
        assert inbox.start_sweep(seller)
        assert inbox.subscriptions.status(seller)
        assert list(inbox.doctor(seller, probe_seconds=None))
        inbox.pause_seller(seller)
        inbox.resume_seller(seller)
        assert inbox.plan_removal(seller).listings == 1


def manage_over_http(stack, oversized, seller="A1HTTP"):
    """A seller with objects in the bucket is added by a code, removed, and added again."""
    amazon, store, path = stack.amazon, stack.services.store, f"/v1/sellers/{seller}"
    token = _open_account(stack, seller)
    listing = amazon.create(seller, "US", "HUGE", issues=[Issue(message=oversized)])

    def send_oversized():
        message = amazon.notification(listing, channel="sqs")
        message["Payload"]["Padding"] = oversized
        stack.send([message])
        return notification_id(message)

    send_oversized()
    wait_for("the hold", lambda: list(store.holds.all(seller)))
    code = amazon.accounts.issue_code(token, amazon.clock.now())
    stack.http("POST", "/v1/sellers", {"seller_id": seller, "code": code})
    stack.clean("HUGE", seller)
    partition = f"inbox#{send_oversized()}"
    [row] = wait_for("the notification", lambda: list(store.table.query(partition)))
    store.unpublished.keep([{"dynamodb": {"NewImage": encode(row)}}, {"dynamodb": {}}])
    assert stack.http("POST", "/v1/listings/refresh", {"seller_id": [seller], "problems": True})
    stack.http("POST", f"{path}/pause")
    stack.http("POST", f"{path}/resume")

    assert stack.http("DELETE", path, status=202)["items"][0]["status"] == "removing"
    stack.continue_removals()
    stack.http("GET", path, status=404)
    stack.cli("dlq", "drop", "--source", "unpublished", *store.unpublished.names())
    stack.http("POST", "/v1/sellers", {"seller_id": seller, "refresh_token": token})


def _open_account(stack, seller):
    token = stack.amazon.add_seller(seller, ["US"])
    stack.amazon.seed_catalogue(seller, "US", 1)
    stack.amazon.set_quota(seller, 100, 100, operations=["getSubscriptions", "createSubscription"])
    return token
