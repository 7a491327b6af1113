"""Listings as queries see them: their filters and their columns."""

from collections.abc import Mapping
from typing import Any, TypedDict

from spapi_inbox.admin.filters import AnyOf
from spapi_inbox.admin.queries.inventory import FBA_STOCK
from spapi_inbox.admin.queries.spec import Filter, Form, QuerySpec, Wanted
from spapi_inbox.domain.record import State
from spapi_inbox.domain.search import fold
from spapi_inbox.events import FlatListing
from spapi_inbox.kinds.listings.kind import LISTINGS
from spapi_inbox.kinds.listings.work import Group, ListingWork


class Filters(TypedDict, total=False):
    """A listing must match each one given, by any of its values. None and False filter nothing."""

    seller_id: AnyOf
    marketplace: AnyOf  # its id or country code
    sku: AnyOf
    search: AnyOf  # part of a SKU, ASIN or title, in any case
    state: AnyOf  # present, missing or deleted
    asin: AnyOf
    severity: AnyOf  # has an issue of this severity: ERROR, WARNING or INFO
    problems: bool  # not buyable, suppressed or with an error
    not_buyable: bool  # leaves out the deleted, unless `state` asks for them
    suppressed: bool
    dirty: bool  # this and `failed` also show SKUs that Amazon has not shown yet
    failed: bool


def _not_buyable(work: ListingWork, _: bool) -> bool | None:
    if work.state is not State.PRESENT:
        return True
    return None if work.buyable is None else not work.buyable


def _problems(work: ListingWork, _: bool) -> bool | None:
    return work.suppressed or "ERROR" in (work.severities or "") or _not_buyable(work, True)


def _has_severity(listing: FlatListing, severities: frozenset[str] | set[str]) -> bool:
    return any(issue.severity in severities for issue in listing.issues)


def _groups(wanted: Wanted) -> list[Group]:
    if "not_buyable" not in wanted:
        return []
    deleted = State.DELETED in wanted.get("state", ())
    return list(Group) if deleted else [Group.NOT_BUYABLE, Group.MISSING]


def _change_words(change: Mapping[str, Any]) -> str | None:
    """The figures and issue codes behind a change's names."""
    before, after = change.get("before") or {}, change["after"]
    words = [
        f"{name} {before[name]} -> {after[name]}"
        for name in ("price", "quantity")
        if after[name] is not None and before.get(name, after[name]) != after[name]
    ]
    if title := change.get("title_change"):
        words.append(f"title {title['old']!r} -> {title['new']!r}")
    words += [f"attribute {name}" for name in change.get("changed_attributes") or ()]
    for verb in ("raised", "cleared"):
        words += [f"{verb} {i['severity']} {i['code']}" for i in change.get(f"issues_{verb}", ())]
    return ", ".join(words) or None


LISTING_QUERIES = QuerySpec(
    kind=LISTINGS,
    label="SKU",
    example="LAMP-01",
    if_absent="`spapi-inbox listings refresh` asks Amazon for it.",
    searched=("sku", "asin", "title"),
    join=FBA_STOCK,
    own_filters=(
        Filter(
            "asin",
            "Only this ASIN.",
            test=lambda listing, asins: listing.asin in asins,
            hint=lambda work, asins: work.asin in asins,
            clean=lambda asin: asin.strip().upper(),
            searched=fold,
            metavar="ASIN",
        ),
        Filter(
            "severity",
            "With an issue of this severity.",
            test=_has_severity,
            hint=lambda work, wanted: not wanted.isdisjoint((work.severities or "").split(",")),
            choices=("ERROR", "WARNING", "INFO"),
            skips_deleted=True,
        ),
        Filter(
            "problems",
            "Not buyable, suppressed or with an error. Leaves out the deleted.",
            Form.FLAG,
            test=lambda listing, _: bool(listing.problem) or _has_severity(listing, {"ERROR"}),
            hint=_problems,
            skips_deleted=True,
        ),
        Filter(
            "not_buyable",
            "Not buyable, or missing. Leaves out the deleted.",
            Form.FLAG,
            test=lambda listing, _: not listing.buyable,
            hint=_not_buyable,
            skips_deleted=True,
        ),
        Filter(
            "suppressed",
            "Suppressed by Amazon.",
            Form.FLAG,
            test=lambda listing, _: listing.suppressed,
            hint=lambda work, _: work.suppressed and work.state is not State.DELETED,
        ),
    ),
    groups=_groups,
    table_columns=(
        *("seller_id", "marketplace", "sku", "asin", "state", "buyable", "dirty", "pending"),
        *("read_at", "last_error", "problem"),
    ),
    export_columns=(
        *("marketplace", "seller_id", "marketplace_id", "sku", "asin", "title", "state"),
        *("buyable", "suppressed", "price", "currency", "quantity", "issues"),
        *("dirty", "pending", "failed", "last_error"),
        *("generation", "applied_generation", "revision", "read_at", "changed_at"),
        *("discoverable", "image_url", "problem", "problem_since"),
        *FBA_STOCK.model.model_fields,
    ),
    entry_words={"issues": "{severity} {code}: {message}".format_map},
    change_words=_change_words,
)
