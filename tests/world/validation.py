"""botocore's parameter validation for the in-memory AWS, once for each shape of request."""

from functools import cache

import botocore.session
from botocore import xform_name
from botocore.exceptions import ParamValidationError
from botocore.validate import validate_parameters

_valid = set()


class InvalidRequest(BaseException):
    """Not an Exception, so that code which survives failures of AWS can't hide it from a test."""


def validate(service, operation, request):
    key = service, operation, _shape(request)
    if key not in _valid:
        try:
            validate_parameters(request, _operations(service)[operation].input_shape)
        except ParamValidationError as error:
            raise InvalidRequest(f"{service}.{operation}: {error}") from None
        _valid.add(key)


def _shape(value):
    """What validation depends on: names, types, and whether a value is empty or not positive."""
    kind = type(value)
    if kind is str:
        return bool(value)
    if kind is dict:
        return (*value, *map(_shape, value.values()))
    if kind is list:
        return frozenset(map(_shape, value))
    return kind, value > 0 if kind is int else bool(value)


@cache
def _operations(service):
    model = botocore.session.Session().get_service_model(service)
    return {xform_name(name): model.operation_model(name) for name in model.operation_names}
