"""Stands in front of a deployed handler: delays each AWS call, and notes what happens in a file."""

import json
import os
import time
from importlib import import_module
from typing import Any

from botocore.client import BaseClient

from benchmarks.conditions import AWS_LATENCY, peak_megabytes

_side, _function, _module = os.environ["PROBE"].split()
_notes = os.open(os.environ["PROBE_FILE"], os.O_WRONLY | os.O_APPEND)
_make_api_call = BaseClient._make_api_call
_services_called: list[str] = []


def _note(**fields: object) -> None:
    os.write(_notes, (json.dumps({"side": _side, "at": time.time(), **fields}) + "\n").encode())


def _delayed_call(client: Any, operation: str, request: dict[str, Any]) -> Any:
    _services_called.append(client.meta.service_model.service_name)
    time.sleep(AWS_LATENCY)
    reply = _make_api_call(client, operation, request)
    for write in request.get("TransactItems", ()):
        if "Put" in write and write["Put"]["Item"]["pk"]["S"].startswith("listing#"):
            _note(saved=write["Put"]["Item"]["sk"]["S"].rpartition("#")[2])
        elif "Update" in write and _function == "ingest":
            _note(marked=write["Update"]["Key"]["sk"]["S"].rpartition("#")[2])
    return reply


BaseClient._make_api_call = _delayed_call
_handler = import_module(_module).handler


def handler(event: dict[str, Any], context: Any) -> Any:
    _services_called.clear()
    start, cpu = time.perf_counter(), time.process_time()
    try:
        return _handler(event, context)
    finally:
        _note(
            function=_function,
            seconds=time.perf_counter() - start,
            cpu=time.process_time() - cpu,
            dynamodb_calls=_services_called.count("dynamodb"),
            megabytes=peak_megabytes(),
        )
