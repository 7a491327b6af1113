"""The pages. Each reads a bounded number of items, however large the table is."""

from itertools import islice
from typing import cast

from flask import Blueprint, Response, abort, current_app, render_template, request
from werkzeug.exceptions import HTTPException

from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.triage.subjects import Subjects, typed_or_trimmed
from spapi_inbox.admin.triage.trace import Progress
from spapi_inbox.console import chart
from spapi_inbox.kinds.listings import listing
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.runtime.errors import Problem

ROWS = 50
RECENT_ROWS = 6
DEAD_LETTERS = 20  # from each source
LOOK = 500  # notifications that one page of a search looks at
LOOK_IN_INDEX = 10_000  # the same, for a SKU or an order
VIEWS: dict[str, Filters] = {
    "Problems": {"problems": True},
    "Not buyable": {"not_buyable": True},
    "Suppressed": {"suppressed": True},
    "With errors": {"severity": "ERROR"},
    "With warnings": {"severity": "WARNING"},
    "Dirty": {"dirty": True},
    "Failed": {"failed": True},
    "Missing": {"state": "missing"},
    "Deleted": {"state": "deleted"},
}

blueprint = Blueprint("pages", __name__)


def inbox() -> Inbox:
    return cast(Inbox, current_app.config["INBOX"])


@blueprint.get("/")
def overview() -> Response:
    report = inbox().health()
    points = inbox().health_series(chart.MINUTES)
    sellers = inbox().sellers()
    stopped = [each for each in sellers if each.status != "active" or each.closed_marketplaces]
    return _render(
        "overview",
        stopped=stopped[:ROWS],
        health=report,
        flow=chart.flow(points, report.checked_at.timestamp()),
        freshness=chart.freshness(points, report.checked_at.timestamp()),
        notifications=list(inbox().notifications.search(limit=RECENT_ROWS, look=LOOK)),
    )


@blueprint.get("/notifications")
def notifications() -> Response:
    sku, order_id, text = _sku(), _argument("order"), _argument("text")
    search = inbox().notifications.search(
        limit=ROWS,
        look=LOOK_IN_INDEX if Subjects(sku, order_id, text).indexed else LOOK,
        after=_argument("after"),
        type=_argument("type"),
        seller_id=_argument("seller"),
        sku=sku,
        order_id=order_id,
        state=_argument("state"),
        text=text,
        until=_argument("until"),
    )
    return _render(
        "notifications",
        notifications=list(search),
        search=search,
        types=sorted(TYPES),
        states=Progress,
    )


@blueprint.get("/notification")
def notification() -> Response:
    return _render("notification", notifications=inbox().notifications.find(request.args["id"]))


@blueprint.get("/listings")
def listings() -> Response:
    filters = VIEWS.get(request.args.get("view", ""), Filters()) | Filters(
        seller_id=_argument("seller"),
        marketplace=_argument("marketplace"),
        sku=_sku(),
        asin=_argument("asin"),
        search=_argument("search"),
    )
    try:
        page, problem = inbox().listings_page(_argument("after"), limit=ROWS, **filters), None
    except Problem as error:
        page, problem = None, error
    names = ("view", "seller", "marketplace", "search", "sku", "asin")
    query = {name: _argument(name) for name in names}
    return _render("listings", query=query, page=page, problem=problem, views=VIEWS)


@blueprint.get("/listing")
def one_listing() -> Response:
    api, asked = inbox(), request.args
    key = Filters(sku=asked["sku"], seller_id=asked["seller"], marketplace=asked["marketplace"])
    # A SKU that Amazon has not shown yet is found only among the dirty.
    found = next(api.listings(**key), None) or next(api.listings(**key | {"dirty": True}), None)
    if found is None:
        abort(404, "We have no copy of that listing: Amazon has not shown it to us.")
    return _render("listing", listing=found, history=list(islice(api.history(found), ROWS)))


@blueprint.get("/holds")
def holds() -> Response:
    if id := _argument("id"):
        return _render("holds", holds=list(inbox().holds.search(id)), next=None)
    page = inbox().holds.page(after=_argument("after"), limit=ROWS)
    return _render("holds", holds=page.items, next=page.next)


@blueprint.get("/failures")
def failures() -> Response:
    reads = list(inbox().failed_work.reads(ROWS + 1))
    return _render(
        "failures",
        works=reads[:ROWS],
        more_work=len(reads) > ROWS,
        letters=inbox().dead_letters.sample(DEAD_LETTERS),
        most_letters=DEAD_LETTERS,
    )


@blueprint.app_errorhandler(Exception)
def failure(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        return _render("problem", message=error.description), error.code or 500
    message = describe_failure(error)
    if message is None:
        raise error
    return _render("problem", message=message), 400 if isinstance(error, Problem) else 502


def _argument(name: str) -> str | None:
    return request.args.get(name, "").strip() or None


def _sku() -> list[str] | None:
    return typed_or_trimmed(request.args["sku"]) if _argument("sku") else None


def _render(name: str, **values: object) -> Response:
    html = render_template(f"{name}.html", deployment=inbox().name, read=listing, **values)
    return Response(html.encode(errors="backslashreplace"))  # JSON can hold a lone surrogate
