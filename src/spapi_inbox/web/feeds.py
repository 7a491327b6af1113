"""The routes of feeds and their results."""

from dataclasses import dataclass
from functools import partial

from pydantic import Field

from spapi_inbox.admin.feeds.records import FeedIssue, FeedState, FeedSummary
from spapi_inbox.web import paging
from spapi_inbox.web.operation import Call, Operation


class FeedsQuery(paging.Paged):
    seller_id: list[str] | None = None
    state: list[FeedState] | None = None


class FeedQuery(paging.Paged):
    seller_id: str | None = None
    rejected: bool = Field(default=False, description="Leave out the warnings.")


@dataclass(frozen=True)
class Feed(FeedSummary):
    """A feed, and one page of its issues."""

    issues: list[FeedIssue]
    next: str | None


def _list(call: Call) -> str:
    return paging.records(call.inbox.feeds.page, call.query)


def _show(call: Call) -> str:
    feeds, id = call.inbox.feeds, call.path["feed_id"]
    summary = feeds.get(id, seller_id=call.query.seller_id).as_dict()
    return paging.records(partial(feeds.issues, id), call.query, "issues", summary)


OPERATIONS = (
    Operation(
        id="listFeeds",
        method="GET",
        path="/v1/feeds",
        summary="The feeds that Amazon has announced, newest first.",
        query=FeedsQuery,
        run=_list,
        answer=paging.page_of(FeedSummary),
    ),
    Operation(
        id="getFeed",
        method="GET",
        path="/v1/feeds/{feed_id}",
        summary="A feed's result, with its issues in pages.",
        query=FeedQuery,
        run=_show,
        answer=Feed,
    ),
)
