"""One SP-API call: paced, authorised, and answered by a JSON object or a classed error."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from spapi_inbox.amazon.errors import CallFailed, LaneFault, NoUsableAnswer, Throttled
from spapi_inbox.amazon.login import Login
from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.amazon.transport import Response, Transport, send
from spapi_inbox.domain.lane import Fault
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.telemetry import Meter, Metric

USER_AGENT = "spapi-inbox/0.1 (Language=Python)"
SECRET_EXPIRED = re.compile(r"secret.*expired", re.IGNORECASE)
TOKEN_REFUSED = re.compile(r"token", re.IGNORECASE)


def segment(text: str) -> str:
    """Text as one path segment, encoded exactly once. Bare `.` and `..` would be resolved away."""
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")


class Client:
    def __init__(
        self,
        transport: Transport,
        endpoint: str,
        login: Login,
        pacer: Pacer,
        clock: Clock,
        meter: Meter,
    ) -> None:
        self.login = login
        self.pacer = pacer
        self.answered = False  # whether Amazon has given this client a real answer
        self._transport = transport
        self._endpoint = endpoint
        self._clock = clock
        self._meter = meter

    def call(
        self,
        operation: Operation,
        method: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: Mapping[str, Any] | None = None,
        fault: Callable[[dict[str, Any]], str | None] = lambda answer: None,
    ) -> dict[str, Any]:
        """Raises Throttled, LaneFault or CallFailed.

        `fault` says what is wrong with a 200. Such a reply fails, and does not end a backoff.
        """
        url = self._endpoint + path + (f"?{urlencode(query, quote_via=quote)}" if query else "")
        try:
            return self._attempt(operation, method, url, body, fault)
        except CallFailed as failure:
            if failure.status not in (401, 403) or not TOKEN_REFUSED.search(str(failure)):
                raise
        return self._attempt(operation, method, url, body, fault)

    def download(self, url: str) -> Response:
        """Fetch a presigned document. It needs no token and has no quota."""
        response = send(self._transport, "The download", "GET", url, {}, b"")
        if response.status != 200:
            raise NoUsableAnswer(f"The download answered HTTP {response.status}")
        return response

    def _attempt(
        self,
        operation: Operation,
        method: str,
        url: str,
        body: Mapping[str, Any] | None,
        fault: Callable[[dict[str, Any]], str | None],
    ) -> dict[str, Any]:
        token = self.login.token()
        self.pacer.acquire(operation)
        sent_at = self._clock.now()
        headers = {
            "x-amz-access-token": token,
            "x-amz-date": f"{datetime.fromtimestamp(sent_at, UTC):%Y%m%dT%H%M%SZ}",
            "user-agent": USER_AGENT,
            "accept": "application/json",
        }
        if body is not None:
            headers["content-type"] = "application/json"
        content = b"" if body is None else json.dumps(body).encode()
        response = send(self._transport, operation.name, method, url, headers, content)

        if response.status == 429:
            self._meter.count(Metric.THROTTLED)
            self.pacer.record_throttle(operation, sent_at)
            raise Throttled(operation.name, self.pacer.ready_at(operation))
        answer = response.json()
        if response.status in (200, 202) and isinstance(answer, dict):
            if wrong := fault(answer):
                raise NoUsableAnswer(f"{operation.name} answered {wrong}")
            self._record_success(operation, response)
            return answer
        failure = _failure(operation, response, answer, token)
        if failure.not_found:
            self._record_success(operation, response)
        if response.status in (401, 403):
            self.login.forget(token)  # the next call reads both secrets again
            if SECRET_EXPIRED.search(str(failure)):
                raise LaneFault(
                    Fault.APPLICATION,
                    "The application's client secret has expired. "
                    "Rotate it and run `spapi-inbox credentials set`.",
                )
        raise failure

    def _record_success(self, operation: Operation, response: Response) -> None:
        self.answered = True
        limit = re.fullmatch(r"\d+(\.\d+)?", response.header("x-amzn-ratelimit-limit"))
        self.pacer.record_success(operation, float(limit[0]) if limit else None)


def _failure(operation: Operation, response: Response, answer: Any, token: str) -> CallFailed:
    match answer:
        case {"errors": [dict(error), *_]}:
            code = str(error.get("code", ""))
            said = " ".join(str(error[k]) for k in ("code", "message", "details") if error.get(k))
            said = said.replace(token, "[token]").encode(errors="replace").decode()[:300]
        case _:
            code, said = "", "with a body that is not the expected JSON"
    message = f"{operation.name} answered HTTP {response.status} {said}"
    if request_id := response.header("x-amzn-requestid"):
        message += f" (request {request_id})"
    kind = CallFailed if 400 <= response.status < 500 else NoUsableAnswer
    return kind(message, response.status, code)
