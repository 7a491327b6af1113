"""The pages. Each reads a bounded number of items, however large the table is."""

from itertools import islice
from typing import cast

from flask import Blueprint, Response, abort, current_app, render_template, request
from werkzeug.exceptions import HTTPException

from spapi_inbox import health
from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.admin.listings.selection import Filters
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.triage import dlq
from spapi_inbox.admin.triage import entries as inbox
from spapi_inbox.admin.triage.search import Filter, Search
from spapi_inbox.console import chart
from spapi_inbox.health.facts import count_queues
from spapi_inbox.kinds.listings import listing
from spapi_inbox.notifications.types import TYPES
from spapi_inbox.runtime.clock import parse_bound
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.work_rows import FAILED, RETRYING
from spapi_inbox.wiring.services import Services

ROWS = 50
RECENT_ROWS = 6
DEAD_LETTERS = 20  # from each source
LOOK = 500  # notifications that one page of a search looks at
VIEWS: dict[str, Filters] = {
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


def services() -> Services:
    return cast(Services, current_app.config["SERVICES"])


@blueprint.get("/")
def overview() -> Response:
    report = health.check(services())
    points = health.series(services(), chart.MINUTES)
    sellers = Inbox(services()).sellers()
    return _render(
        "overview",
        stopped=[each for each in sellers if each.status != "active" or each.closed_marketplaces][
            :ROWS
        ],
        health=report,
        flow=chart.flow(points, report.checked_at),
        freshness=chart.freshness(points, report.checked_at),
        traces=list(Search(services(), Filter(), limit=RECENT_ROWS, look=LOOK)),
    )


@blueprint.get("/notifications")
def notifications() -> Response:
    wanted = Filter(
        type=_asked("type"),
        seller_id=_asked("seller"),
        sku=_asked("sku"),
        state=_asked("state"),
        text=_asked("text"),
        until=_asked_time("until"),
    )
    search = Search(services(), wanted, limit=ROWS, look=LOOK)
    return _render(
        "notifications",
        traces=list(search),
        search=search,
        types=sorted(TYPES),
        states=inbox.Progress,
    )


@blueprint.get("/notification")
def notification() -> Response:
    return _render("notification", traces=inbox.find(services(), request.args["id"]))


@blueprint.get("/listings")
def listings() -> Response:
    filters = VIEWS.get(request.args.get("view", ""), Filters()) | Filters(
        seller_id=_asked("seller"),
        marketplace=_asked("marketplace"),
        sku=_asked("sku"),
        asin=_asked("asin"),
    )
    try:
        page, problem = Inbox(services()).first_listings(ROWS, **filters), None
    except Problem as error:
        page, problem = None, error
    return _render("listings", page=page, problem=problem, views=VIEWS)


@blueprint.get("/listing")
def one_listing() -> Response:
    api, asked = Inbox(services()), request.args
    key = Filters(sku=asked["sku"], seller_id=asked["seller"], marketplace=asked["marketplace"])
    # A SKU that Amazon has not shown yet is found only among the dirty.
    found = next(api.listings(**key), None) or next(api.listings(**key | {"dirty": True}), None)
    if found is None:
        abort(404, "We have no copy of that listing: Amazon has not shown it to us.")
    return _render("listing", listing=found, history=list(islice(api.history(found), ROWS)))


@blueprint.get("/holds")
def holds() -> Response:
    found = list(islice(services().store.holds.all(page=ROWS + 1), ROWS + 1))
    return _render("holds", holds=found[:ROWS], more=len(found) > ROWS)


@blueprint.get("/failures")
def failures() -> Response:
    failed, retrying = (
        list(islice(services().store.work.in_trouble(name), ROWS + 1))
        for name in (FAILED, RETRYING)
    )
    # Asking a queue for more than it holds costs a second's wait.
    queues = count_queues(services())
    depths = {
        dlq.Source.DLQ: queues.dlq,
        dlq.Source.RULE_DLQ: queues.rule_dlq,
        dlq.Source.UNPUBLISHED: DEAD_LETTERS,
    }
    letters = [
        letter
        for source, depth in depths.items()
        for letter in dlq.survey(services(), source, min(depth, DEAD_LETTERS))
    ]
    return _render(
        "failures",
        works=(failed + retrying)[:ROWS],
        more_work=len(failed + retrying) > ROWS,
        letters=letters,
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


def _asked(name: str) -> str | None:
    return request.args.get(name) or None


def _asked_time(name: str) -> float | None:
    if (text := _asked(name)) is None:
        return None
    if (moment := parse_bound(text, services().clock.now())) is None:
        raise Problem(f"{text!r} is not a time such as 2027-01-31T09:00 or 2h.")
    return moment


def _render(name: str, **values: object) -> Response:
    deployment = services().environment.name
    html = render_template(f"{name}.html", deployment=deployment, read=listing, **values)
    return Response(html.encode(errors="backslashreplace"))  # JSON can hold a lone surrogate
