"""The console in headless Chromium."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from spapi_inbox.console import serving
from spapi_inbox.local.simulator import Issue
from tests.console import scenes
from tests.triage.samples import SECRET, sent
from tests.world import SELLER
from tests.world.aws import StepFunctions

CHROMIUM = shutil.which("chromium")
MARKUP = """"'><img id=injected src=x>{{7*7}} a+b&c=%2F#é"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    # It can look up no name and reach no address but loopback.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline])


@pytest.fixture
def url(world):
    with serving(world.services) as url:
        yield url


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def press(world, page):
    """Press a button. Simulated actors belong to the test's thread, so they start afterwards."""

    def press(name):
        started, real = [], world.aws.stepfunctions
        world.aws.stepfunctions = StepFunctions(started.append)
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()
        world.aws.stepfunctions = real
        for state in started:
            world.execute(state)
        world.run(5)
        return page.get_by_role("status").inner_text()

    return press


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()
    return page.inner_text("main")


def test_an_empty_console_says_so_and_loads_only_its_own_assets(page, url):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(url)
    assert "unconfigured" in page.inner_text("main")
    for name in ("Notifications", "Listings", "Holds"):
        assert f"No {name.lower()}" in follow(page, name)
    assert "No dead letters" in follow(page, "Failures")
    assert f"{url}static/console.css" in requests
    assert ([each for each in requests if not each.startswith(url)], complaints) == ([], [])


def test_a_busy_console_shows_flow_and_a_failing_one_shows_why(world, page, url):
    scenes.busy(world, minutes=10)
    page.goto(url)
    assert page.inner_text("h1") == "OK"
    assert page.locator(".flow rect").count() == page.locator(".freshness rect").count() == 10
    assert "EventBridge" in page.inner_text("table")
    scenes.failing(world)
    assert "spapi-inbox dlq list" in follow(page, "Overview")
    assert page.inner_text("h1") == "Failing"
    assert "A2STRANGER is not registered" in follow(page, "Holds")
    assert page.get_by_role("button", name="Release").count() == 1  # not for the client secret
    assert SECRET not in page.content()
    failures = follow(page, "Failures")
    assert "Amazon answered 500" in failures
    assert "not JSON" in failures


def test_markup_stays_text_and_each_button_acts_on_that_sku(world, page, url, press):
    world.deliver(sent(MARKUP, Sku=MARKUP, Note=f"</pre>{MARKUP}\ud800"))
    page.goto(url + "holds")
    assert "Still held" in press("Release")
    world.add_seller(sweeps=False)
    world.amazon.create(SELLER, "US", MARKUP, title=MARKUP, issues=[Issue(message=MARKUP)])
    assert "Released" in press("Release")

    def shows_as_text(text, times):
        return text.count(MARKUP) >= times and page.locator("#injected").count() == 0

    assert shows_as_text(follow(page, "Notifications"), 1)
    assert shows_as_text(follow(page, "LISTINGS_ITEM_STATUS_CHANGE"), 4)
    assert "Marked" in press("Reprocess")
    follow(page, "Listings")
    page.get_by_label("SKU").fill(MARKUP)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert shows_as_text(page.inner_text("main"), 2)
    assert shows_as_text(follow(page, MARKUP), 3)
    world.amazon.edit(SELLER, "US", MARKUP, quantity=3)
    assert "Marked" in press("Refresh")
    assert world.work(MARKUP).applied_generation == 3
    world.events()
    page.reload()
    assert "Quantity: 10 → 3" in page.inner_text("main")


def test_another_site_can_neither_read_frame_nor_press_even_with_the_address(world, page, url):
    world.add_seller(sweeps=False)
    world.deliver(sent("n1"))

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            form = f'<form method="post" action="{url}reprocess?id=n1"><button>Go</button></form>'
            self.wfile.write(f'<iframe src="{url}"></iframe>{form}'.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert page.frames[1].url != url
    assert page.evaluate("url => fetch(url).then(r => r.text(), () => null)", url) is None
    with page.expect_navigation() as navigation:
        page.get_by_role("button").click()
    assert navigation.value.status == 403
    assert world.work("SKU-1").generation == 1
