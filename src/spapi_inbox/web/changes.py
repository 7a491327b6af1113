"""The route of the change log."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from pydantic import BaseModel, Field, create_model

from spapi_inbox.admin.records import Seller
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.web import paging
from spapi_inbox.web.operation import Call, Input, Operation


class ChangesQuery(Input):
    after: paging.Cursor = Field(
        default=None, description="A cursor. With none, the pages first hold every record."
    )
    limit: paging.Limit = 500


def follow(kinds: Sequence[AnyKind]) -> Operation:
    return Operation(
        id="listChanges",
        method="GET",
        path="/v1/changes",
        summary="Each record that changed after a cursor, as it is now.",
        query=ChangesQuery,
        run=_page,
        answer=_describe_page(kinds),
    )


def _page(call: Call) -> str:
    def fetch(limit: int) -> tuple[list[str], dict[str, object]]:
        found = call.inbox.changes(call.query.after, limit=limit)
        fields = {"cursor": found.cursor, "more": found.more, "behind": found.behind}
        return [change.as_json() for change in found.items], fields

    return paging.page(fetch, call.query.limit)


def _describe_page(kinds: Sequence[AnyKind]) -> type[BaseModel]:
    copies = [
        create_model(f"{kind.flat.__name__}Copy", __base__=kind.flat, item=dict[str, Any])
        for kind in kinds
    ]
    record: Any = reduce(or_, copies, Seller | None)
    change: Any = create_model(
        "RecordChange",
        __doc__="A null `record` means: drop it or, for kind `seller`, all of that seller.",
        kind=str,
        seller_id=str,
        marketplace_id=str | None,
        id=str | None,
        revision=int | None,
        cursor=str,
        record=record,
    )
    return create_model(
        "ChangePage",
        __doc__="`more` is false at the head of the log. `behind` is in seconds.",
        items=list[change],
        cursor=str,
        more=bool,
        behind=float,
    )
