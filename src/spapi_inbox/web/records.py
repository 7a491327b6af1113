"""The routes of a kind of record, made from its declarations. No kind has code here.

A record's name goes in the query, because paths are decoded on the way and a SKU can be `a/..`.
"""

from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, Field, create_model

from spapi_inbox.admin.queries.found import Found, Freshness, Tally
from spapi_inbox.admin.queries.queries import Queries
from spapi_inbox.admin.queries.spec import Filter, Form, QuerySpec
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.web import paging
from spapi_inbox.web.operation import Call, Input, Operation

_TYPES: dict[Form, Any] = {Form.FLAG: bool, Form.ANY_OF: list[str]}
_NOT_FILTERS = {"after", "limit"}


class History(BaseModel):
    """The record's events, newest first."""

    items: list[dict[str, Any]]
    next: str | None


class RecordRoutes:
    def __init__(self, spec: QuerySpec) -> None:
        self._spec = spec
        self._title = spec.plural.title()

    def operations(self) -> list[Operation]:
        spec, title, path = self._spec, self._title, f"/v1/{self._spec.plural}"
        filters = {name: _parameter(each) for name, each in spec.filters.items()}
        key = {
            spec.key_filter: (str, Field(description=f"The {spec.label}.")),
            "seller_id": (str | None, Field(None, description="Needed if several sellers match.")),
            "marketplace": (str | None, Field(None, description="Its id or country. Likewise.")),
        }
        key |= {
            name: (str | None, Field(None, description=f"Its {name}. Likewise."))
            for name in spec.name_fields[1:]
        }
        row = self._describe_row()
        return [
            Operation(
                id=f"list{title}",
                method="GET",
                path=path,
                summary=f"The {spec.plural} that match, by seller, marketplace and {spec.label}.",
                query=self._model("Query", paging.Paged, filters),
                run=self._list,
                answer=paging.page_of(row),
            ),
            Operation(
                id=f"count{title}",
                method="GET",
                path=f"{path}/count",
                summary="How many match. Add up the counts until `next` is null.",
                query=self._model("CountQuery", paging.Continued, filters),
                run=self._count,
                answer=Tally,
            ),
            Operation(
                id=f"get{title}Record",
                method="GET",
                path=f"{path}/record",
                summary="One record.",
                query=self._model("Key", Input, key),
                run=lambda call: paging.fit(self._one(call).as_json()),
                answer=row,
            ),
            Operation(
                id=f"get{title}History",
                method="GET",
                path=f"{path}/history",
                summary="One record's recent changes.",
                query=self._model("HistoryQuery", paging.Paged, key),
                run=self._history,
                answer=History,
            ),
            Operation(
                id=f"refresh{title}",
                method="POST",
                path=f"{path}/refresh",
                summary="Have those that match read again. Repeat it until `next` is null.",
                body=self._model("Refresh", paging.Continued, filters),
                run=self._refresh,
                answer=Tally,
            ),
        ]

    def _list(self, call: Call) -> str:
        selection = self._queries(call).select(_filters(call.query))

        def fetch(limit: int) -> tuple[list[str], dict[str, object]]:
            found = selection.page(call.query.after, limit)
            return [each.as_json() for each in found.items], {"next": found.next}

        return paging.page(fetch, call.query.limit)

    def _count(self, call: Call) -> str:
        selection = self._queries(call).select(_filters(call.query))
        return paging.dumps(asdict(selection.tally(call.query.after)))

    def _one(self, call: Call) -> Found:
        first, *others = self._queries(call).find(_filters(call.query))
        if others:
            wanted = " and ".join(["seller_id", "marketplace", *self._spec.name_fields[1:]])
            raise BadInput(f"Several have this {self._spec.label}. Give {wanted}.")
        return first

    def _history(self, call: Call) -> str:
        queries, key = self._queries(call), self._one(call).work.key

        def fetch(limit: int) -> tuple[list[str], dict[str, object]]:
            found = queries.history_page(key, call.query.after, limit)
            return list(map(paging.dumps, found.items)), {"next": found.next}

        return paging.page(fetch, call.query.limit)

    def _refresh(self, call: Call) -> str:
        marked = call.inbox.refresh_part(self._spec.plural, _filters(call.body), call.body.after)
        return paging.dumps(asdict(marked))

    def _queries(self, call: Call) -> Queries:
        return call.inbox.records(self._spec.plural)

    def _model(self, name: str, base: type[Input], fields: dict[str, Any]) -> type[Input]:
        return create_model(self._title + name, __base__=base, **fields)

    def _describe_row(self) -> type[BaseModel]:
        flat, join = self._spec.kind.flat, self._spec.join
        unread: dict[str, Any] = {
            name: flat.model_fields[name].rebuild_annotation() | None
            for name in ("state", "changed_at")
        }
        return create_model(
            f"{self._title}Record",
            __doc__="`state` is null only for a dirty or failed record that Amazon has not shown.",
            __base__=(Freshness, *([join.model] if join else []), flat),
            item=dict[str, Any] | None,
            **unread,
        )


def _parameter(filter: Filter) -> Any:
    choices = f" Any of {', '.join(filter.choices)}." if filter.choices else ""
    return _TYPES[filter.form] | None, Field(None, description=filter.help + choices)


def _filters(given: BaseModel) -> dict[str, Any]:
    return given.model_dump(exclude_none=True, exclude=_NOT_FILTERS)
