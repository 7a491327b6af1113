"""Checks of requests, responses and messages against Amazon's published models.

Each raises AssertionError naming the mismatch, and skips the test when SP_API_MODELS is unset.
"""

import functools
import json
import os
import re
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from jsonschema import Draft4Validator, Draft7Validator, FormatChecker
from jsonschema.exceptions import best_match

_FORMATS = FormatChecker(formats=[])
_URL_CHARACTERS = r"(?:[A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*"
_APIS = (
    "listings-items",
    "fba-inventory",
    "feeds",
    "reports",
    "notifications",
    "sellers",
    "application-management",
    "product-pricing",
    "orders",
)


@_FORMATS.checks("date-time", raises=ValueError)
def _is_a_time_with_a_zone(value):
    return not isinstance(value, str) or datetime.fromisoformat(value).tzinfo is not None


def models_folder():
    if not (folder := os.environ.get("SP_API_MODELS")):
        pytest.skip("Set SP_API_MODELS to a copy of amzn/selling-partner-api-models.")
    return Path(folder)


def validate_request(method, url, headers, body=None):
    """Check an SP-API request, whatever its endpoint's prefix. Returns the operation's name."""
    parts = urlsplit(url)
    model, operation, in_path = _find(method, parts.path)
    encoded = not parts.fragment and re.fullmatch(_URL_CHARACTERS, parts.path + parts.query)
    assert encoded, f"{url} is not percent-encoded"
    sent = {name.lower(): value for name, value in headers.items()}
    assert sent.get("x-amz-access-token"), "The x-amz-access-token header is missing"
    assert 0 < len(sent.get("user-agent", "")) <= 500, "user-agent must have 1 to 500 characters"

    pairs = parse_qsl(parts.query, keep_blank_values=True)
    given = {"path": in_path, "query": dict(pairs), "header": sent, "body": {}}
    assert len(pairs) == len(given["query"]), f"A query parameter is repeated in {url}"
    parameters = operation.get("parameters", [])
    unknown = given["query"].keys() - {p["name"] for p in parameters if p["in"] == "query"}
    assert not unknown, f"{operation['operationId']} has no parameter {sorted(unknown)}"
    for parameter in parameters:
        name, place = parameter["name"], parameter["in"]
        if place == "body" and body:
            assert sent.get("content-type", "").startswith("application/json"), "Wrong content-type"
            _check_in(model, parameter["schema"], json.loads(body), name)
        elif name in given[place]:
            schema = {key: value for key, value in parameter.items() if key != "required"}
            _check_in(model, schema, _typed(given[place][name], parameter), name)
        else:
            assert not parameter.get("required"), f"The required {name} is missing"
    return operation["operationId"]


def validate_response(method, url, status, body):
    """Check the answer to a request. Returns the operation's name."""
    model, operation, _ = _find(method, urlsplit(url).path)
    name = operation["operationId"]
    assert str(status) in operation["responses"], f"{name} never answers {status}"
    if schema := operation["responses"][str(status)].get("schema"):
        _check_in(model, schema, json.loads(body), f"{name} {status}")
    return name


def validate_document(schema_path, document):
    """Check a notification or a feed result against a file under `schemas/`."""
    schema = _load(models_folder() / "schemas" / schema_path)
    _check(Draft7Validator(schema), document, schema_path)


@functools.cache
def _load(path):
    return json.loads(path.read_bytes())


@functools.cache
def _operations(folder):
    return [
        (method.upper(), re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", path) + "$"), model, each)
        for api in _APIS
        for model in map(_load, sorted(folder.glob(f"models/{api}-api-model/*.json")))
        for path, methods in model["paths"].items()
        for method, each in methods.items()
        if method != "parameters"
    ]


def _find(method, path):
    for its_method, pattern, model, operation in _operations(models_folder()):
        if its_method == method and (match := pattern.search(path)):
            return model, operation, {k: unquote(v) for k, v in match.groupdict().items()}
    raise AssertionError(f"Amazon's models have no operation {method} {path}")


def _typed(text, parameter):
    if parameter["type"] == "array":
        return text.split(",")
    if parameter["type"] == "boolean":
        return {"true": True, "false": False}.get(text, text)
    return int(text) if parameter["type"] == "integer" and text.isdecimal() else text


def _check_in(model, schema, value, what):
    whole = schema | {"definitions": model["definitions"]}
    _check(Draft4Validator(whole, format_checker=_FORMATS), value, what)


def _check(validator, value, what):
    if error := best_match(validator.iter_errors(value)):
        raise AssertionError(f"{what}, at {error.json_path}: {error.message}")
