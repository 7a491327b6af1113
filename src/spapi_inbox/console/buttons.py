"""The buttons. Each acts, then sends the browser to a page that says what was `done`.

Arguments go in the query string, because a form's fields would alter line breaks in a SKU.
"""

from flask import Blueprint, redirect, request, url_for
from werkzeug.wrappers import Response

from spapi_inbox.console.pages import inbox
from spapi_inbox.runtime.errors import Problem

blueprint = Blueprint("buttons", __name__)


@blueprint.post("/reprocess")
def reprocess() -> Response:
    id = request.args["id"]
    notifications = inbox().notifications
    results = notifications.reprocess(notifications.find(id))
    if skipped := [result.reason for result in results if result.reason]:
        raise Problem(f"Not reprocessed. {skipped[0]}")
    done = results[0].outcome if results else None
    return redirect(url_for("pages.notification", id=id, done=done), 303)


@blueprint.post("/release")
def release() -> Response:
    results = inbox().holds.release(request.args["id"])
    done = "held" if any(result.reason for result in results) else "released"
    return redirect(url_for("pages.holds", done=done if results else "gone"), 303)


@blueprint.post("/refresh")
def refresh() -> Response:
    seller, marketplace, sku = (request.args[name] for name in ("seller", "marketplace", "sku"))
    inbox().refresh(seller_id=seller, marketplace=marketplace, sku=sku)
    if request.args.get("back") == "failures":
        return redirect(url_for("pages.failures", done="marked"), 303)
    page = url_for(
        "pages.one_listing", seller=seller, marketplace=marketplace, sku=sku, done="marked"
    )
    return redirect(page, 303)
