"""Listings, as the engine sees them."""

from spapi_inbox.events import FeedFinished, FlatListing, SweepFinished
from spapi_inbox.kinds.listings import reads
from spapi_inbox.kinds.listings.changes import describe_change
from spapi_inbox.kinds.listings.feeds import feed_step
from spapi_inbox.kinds.listings.flat import flatten
from spapi_inbox.kinds.listings.marks import asin_step, marks_for
from spapi_inbox.kinds.listings.missing import missing_step
from spapi_inbox.kinds.listings.sweeps.checkpoint import late_after, progress
from spapi_inbox.kinds.listings.sweeps.steps import sweep_step
from spapi_inbox.kinds.listings.work import ASIN, FEED, FULL_SWEEP, LISTING, MISSING, RECENT_SWEEP
from spapi_inbox.reconcile.kind import Kind

LISTINGS = Kind(
    record=LISTING,
    role="Product Listing",
    log_field="skus",
    essential=True,
    max_jobs=24,
    marks=marks_for,
    read=reads.read,
    probe=reads.probe,
    failed=reads.failed,
    flat=FlatListing,
    flatten=flatten,
    describe=describe_change,
    sweeps=(FULL_SWEEP, RECENT_SWEEP),
    tasks={
        FULL_SWEEP: sweep_step,
        RECENT_SWEEP: sweep_step,
        MISSING: missing_step,
        ASIN: asin_step,
        FEED: feed_step,
    },
    results={"feed": FeedFinished, "sweep": SweepFinished},
    progress=progress,
    late_after=late_after,
)
