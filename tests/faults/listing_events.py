"""Holds each `Listing Changed` event to the two versions in Amazon's history that it spans."""

from typing import NamedTuple

from tests.faults.broken import PUBLISHED, TRUE_EVENTS
from tests.faults.copies import Copy

FLAGS = ("buyable", "discoverable", "suppressed")
GONE = dict.fromkeys(FLAGS, False) | dict.fromkeys(("price", "quantity"))


class Change(NamedTuple):
    old: Copy | None
    new: Copy
    needs_event: bool


class ListingEvents:
    def __init__(self, amazon, require):
        self._amazon = amazon
        self._require = require
        self._changes = {}  # by (key, revision)

    def saved(self, key, revision, old, new, imported):
        if not old or (old.state == "deleted", old.item) != (new.state == "deleted", new.item):
            whole = new.whole and (not old or old.whole)
            self._changes[key, revision] = Change(old, new, whole and not imported)

    def check(self, details):
        silent = {where for where, change in self._changes.items() if change.needs_event}
        for detail in details:
            key = detail["seller_id"], detail["marketplace_id"], detail["sku"]
            silent.discard(where := (key, detail["revision"]))
            if self._require(where in self._changes, TRUE_EVENTS, where, "never happened"):
                self._compare(key, detail, *self._changes[where][:2])
        self._require(not silent, PUBLISHED, "no event for", sorted(silent))

    def _compare(self, key, detail, old, new):
        if not new.whole or (old and not old.whole):
            return  # a partial answer that was believed within the limits is no version of Amazon's
        history = self._amazon.history(*key)
        was, now = old and history[old.version - 1], history[new.version - 1]
        existed, exists = bool(old) and old.state != "deleted", new.state != "deleted"
        before, after = _facts(was) if existed else GONE, _facts(now) if exists else GONE
        had = {issue.code for issue in was.issues} if was else set()
        has = {issue.code for issue in now.issues}
        happened = {
            "created": not old,
            "returned": old and not existed,
            "deleted": not exists,
            "issue_raised": has - had,
            "error_raised": any(i.severity == "ERROR" and i.code not in had for i in now.issues),
            "issue_cleared": had - has,
        }
        for flag in FLAGS:
            happened[f"became_{flag}"] = after[flag] and not before[flag]
            happened[f"stopped_being_{flag}"] = before[flag] and not after[flag]
        if existed and exists:
            happened["price_changed"] = was.amount != now.amount
            happened["quantity_changed"] = was.quantity != now.quantity
            attributes = [each.document(["attributes"]) for each in (was, now)]
            happened["attributes_changed"] = attributes[0] != attributes[1]
        if old and exists:  # a listing that returns is compared with its last copy
            shown = [_shown(each) for each in (was, now)]
            happened["title_changed"] = shown[0]["title"] != shown[1]["title"]
            happened["image_changed"] = shown[0]["image_url"] != shown[1]["image_url"]
        truth = {
            "changes": {name for name, holds in happened.items() if holds},
            "before": before if old else None,
            "after": after,
            "issues_raised": has - had,
            "issues_cleared": had - has,
        }
        said = {"changes": set(detail["changes"])}
        for side in ("before", "after"):
            said[side] = detail[side] and {name: detail[side][name] for name in GONE}
        for issues in ("issues_raised", "issues_cleared"):
            said[issues] = {issue["code"] for issue in detail[issues]}
        truth["record"] = _shown(now) | {"issues": has}
        said["record"] = {name: detail["after"][name] for name in ("title", "image_url")}
        said["record"]["issues"] = {issue["code"] for issue in detail["after"]["issues"]}
        self._require(said == truth, TRUE_EVENTS, key, "said", said, "for", truth)


def _shown(listing):
    summary = next(iter(listing.document(["summaries"])["summaries"]), {})
    return {"title": summary.get("itemName"), "image_url": summary.get("mainImage", {}).get("link")}


def _facts(listing):
    return {
        "buyable": listing.buyable,
        "discoverable": listing.discoverable,
        "suppressed": any(issue.enforcement == "LISTING_SUPPRESSED" for issue in listing.issues),
        "price": listing.amount,
        "quantity": listing.quantity,
    }
