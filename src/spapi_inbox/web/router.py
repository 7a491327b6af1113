"""Serves operations on Powertools' event handler."""

import json
import traceback
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from pydantic import SecretStr

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.runtime.errors import NotFound
from spapi_inbox.runtime.telemetry import log
from spapi_inbox.web.errors import STATUSES, Code, Failure, classify, redact
from spapi_inbox.web.operation import Call, Operation
from spapi_inbox.web.parsing import parse_body, parse_query, refuse_oversized


def router(inbox: Inbox, operations: Iterable[Operation]) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # Debugging would print each request's body.
    for operation in operations:
        rule = operation.path.replace("{", "<").replace("}", ">")
        app.route(rule, operation.method)(_endpoint(app, inbox, operation))
    app.not_found(partial(_no_such_route, app))
    app.exception_handler(Exception)(partial(_fail, app))
    return app


def _endpoint(app: APIGatewayHttpResolver, inbox: Inbox, operation: Operation) -> Any:
    def endpoint(**path: str) -> Response[str]:
        event = app.current_event
        app.context["operation"] = operation.id
        refuse_oversized(event)
        query, body = parse_query(event, operation.query), parse_body(event, operation.body)
        secrets = [v.get_secret_value() for _, v in body or () if isinstance(v, SecretStr)]
        app.context["secrets"] = secrets
        path = {name: unquote(value) for name, value in path.items()}
        return _json(operation.status, operation.run(Call(inbox, path, query, body)))

    return endpoint


def _no_such_route(app: APIGatewayHttpResolver, _: Exception) -> Response[str]:
    event = app.current_event
    return _fail(app, NotFound(f"There is no route {event.http_method} {event.path[:200]}."))


def _fail(app: APIGatewayHttpResolver, error: Exception) -> Response[str]:
    hide = partial(redact, secrets=app.context.get("secrets", ()))
    failure = classify(error)
    status = STATUSES[failure.code]
    if failure.code in (Code.INTERNAL, Code.UNAVAILABLE):
        cause = hide("".join(traceback.format_exception(error)))
        log.error("request failed", extra={"route": app.context.get("operation"), "cause": cause})
    return _json(status, json.dumps(asdict(Failure(failure.code, hide(failure.message)))))


def _json(status: int, text: str) -> Response[str]:
    return Response(int(status), "application/json", text, {"Cache-Control": "no-store"})
