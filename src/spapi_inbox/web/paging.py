"""Pages as JSON text that Lambda can return."""

import json
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, create_model

from spapi_inbox.admin.paging import MAX_LIMIT, Page
from spapi_inbox.admin.queries.selection import DEFAULT_LIMIT
from spapi_inbox.web.operation import Input

# Lambda refuses a response over 6 MiB. The rest is for the envelope and the page's own fields.
MAX_ROWS_BYTES = 5_500_000
_BULKY_BYTES = 100_000

# Given a limit, a page's rows as ASCII JSON, and its other fields.
Fetch = Callable[[int], tuple[list[str], Mapping[str, object]]]
Cursor = Annotated[str | None, AfterValidator(lambda text: text or None)]  # empty means the start
Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT, description="The most items to return.")]


class Continued(Input):
    after: Cursor = Field(default=None, description="The `next` of the answer before.")


class Paged(Continued):
    limit: Limit = DEFAULT_LIMIT


def page_of(row: Any) -> type[BaseModel]:
    """The type that describes a page of these rows."""
    return create_model(
        f"{row.__name__}Page",
        __doc__="A page may be short, or even empty, before the last. On the last, `next` is null.",
        items=list[row],
        next=str | None,
    )


def records(
    find: Callable[..., Page[Any]],
    query: Paged,
    name: str = "items",
    beside: Mapping[str, object] = {},
) -> str:
    """One of `Inbox`'s pages. The query's parameters are the arguments of `find`."""
    arguments = query.model_dump(exclude_unset=True)

    def fetch(limit: int) -> tuple[list[str], dict[str, object]]:
        found = find(**arguments | {"limit": limit})
        return [dumps(each.as_dict()) for each in found.items], {**beside, "next": found.next}

    return page(fetch, query.limit, name)


def page(fetch: Fetch, limit: int, name: str = "items") -> str:
    """A page that is too large is fetched again with a lower limit, so its cursor stays exact."""
    while True:
        rows, fields = fetch(limit)
        fitting = bisect_right(list(accumulate(map(_size, rows))), MAX_ROWS_BYTES)
        if fitting == len(rows) or limit == 1:
            return f'{{"{name}":[{",".join(map(fit, rows))}],{dumps(fields)[1:]}'
        limit = max(fitting, 1)


def fit(row: str) -> str:
    """A row that is too large even alone loses its bulky fields, or no reader could pass it."""
    return row if _size(row) <= MAX_ROWS_BYTES else dumps(_without_bulk(json.loads(row)))


def dumps(value: object) -> str:
    """ASCII, so that a lone surrogate stays an escape."""
    return json.dumps(value, separators=(",", ":"))


def _without_bulk(row: dict[str, Any]) -> dict[str, Any]:
    for name, value in row.items():
        if len(dumps(value)) > _BULKY_BYTES:
            row[name] = _without_bulk(value) if name == "record" else type(value)()
    return row | {"truncated": True}


def _size(row: str) -> int:
    """The body is a string inside Lambda's JSON, so its quotes and backslashes count twice."""
    return len(row) + row.count('"') + row.count("\\") + 1
