"""One route, declared once. The router serves it and the OpenAPI file describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from spapi_inbox.admin.python_api import Inbox


class Input(BaseModel):
    """A route's query or body. Its errors never repeat what was sent, which may be a token."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )


@dataclass(frozen=True)
class Call:
    inbox: Inbox
    path: Mapping[str, str]
    query: Any  # an instance of the operation's `query`
    body: Any  # an instance of its `body`, or None


@dataclass(frozen=True, kw_only=True)
class Operation:
    id: str  # generated clients name their methods after it
    method: Literal["GET", "POST", "DELETE"]  # GET reads, and the others manage
    path: str  # with parameters in braces
    summary: str
    run: Callable[[Call], str]  # returns JSON text
    answer: Any  # the type that describes that JSON
    query: type[BaseModel] = Input
    body: type[BaseModel] | None = None
    status: HTTPStatus = HTTPStatus.OK
