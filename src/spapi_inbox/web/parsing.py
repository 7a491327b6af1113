"""A request's query and body as models. Whatever is wrong with either is `BadInput`."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args, get_origin
from urllib.parse import parse_qs

from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent
from pydantic import BaseModel, ValidationError

from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.web.errors import TooLarge

MAX_QUERY_BYTES = 8 * 1024  # API Gateway allows 10 KB for the URL and the headers together.
MAX_BODY_BYTES = 64 * 1024
_LONGEST_NAME = 60


def refuse_oversized(event: BaseProxyEvent) -> None:
    if len(event["rawQueryString"]) > MAX_QUERY_BYTES:
        raise BadInput(f"The query is too long. The limit is {MAX_QUERY_BYTES:,} bytes.")
    if len(_body(event)) > MAX_BODY_BYTES:
        raise TooLarge(f"The body is too large. The limit is {MAX_BODY_BYTES:,} bytes.")


def parse_query(event: BaseProxyEvent, model: type[BaseModel]) -> BaseModel:
    """Reads the raw query: the parsed one joins repeated values with commas, which SKUs contain."""
    try:
        given = parse_qs(event["rawQueryString"], keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise BadInput("The query is not percent-encoded UTF-8.") from None
    fields: dict[str, Any] = {}
    for name, values in given.items():
        field = model.model_fields.get(name)
        if field is None or _is_list(field.annotation):
            fields[name] = values
        elif len(values) > 1:
            raise BadInput(f"{name}: give it only once.")
        else:
            fields[name] = values[0]
    with _naming_the_cause(model, "parameter"):
        return model.model_validate(fields)


def parse_body(event: BaseProxyEvent, model: type[BaseModel] | None) -> BaseModel | None:
    body = _body(event)
    if model is None:
        if body.strip() not in (b"", b"{}", b"null"):
            raise BadInput("This route takes no body.")
        return None
    with _naming_the_cause(model, "field"):
        return model.model_validate_json(body or b"{}", strict=True)


def _body(event: BaseProxyEvent) -> bytes:
    text = event.body or ""
    return b64decode(text) if event.is_base64_encoded else text.encode(errors="surrogatepass")


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


@contextmanager
def _naming_the_cause(model: type[BaseModel], noun: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        name = str(error["loc"][0])[:_LONGEST_NAME] if error["loc"] else "The body"
        if error["type"] == "extra_forbidden":
            known = ", ".join(model.model_fields) or "none"
            raise BadInput(f"There is no {noun} {name!r}. This route takes: {known}.") from None
        raise BadInput(f"{name}: {error['msg'].removeprefix('Value error, ')}.") from None
