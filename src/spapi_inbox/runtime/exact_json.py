"""JSON whose numbers are written out exactly as they were read."""

import json
from json.encoder import encode_basestring
from typing import Any, NoReturn, Self

# Python converts longer integers in quadratic time, and may be set to refuse them.
_MAX_INTEGER_DIGITS = 600


class Number(float):
    """A float for arithmetic that remembers its spelling, which a float may not hold."""

    literal: str

    def __new__(cls, literal: str) -> Self:
        number = super().__new__(cls, literal)
        number.literal = literal
        return number


def _integer(literal: str) -> int | Number:
    exact = len(literal) <= _MAX_INTEGER_DIGITS and literal != "-0"
    return int(literal) if exact else Number(literal)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


DECODER = json.JSONDecoder(parse_float=Number, parse_int=_integer, parse_constant=_refuse_constant)


def dumps(value: Any) -> str:
    """Compact JSON that always encodes as UTF-8: a lone surrogate stays an escape."""
    return _write(value).encode(errors="backslashreplace").decode()


def canonical(value: Any) -> bytes:
    """A form to hash. The order and case of keys, and zeros that end a fraction, don't count."""
    return _write_canonical(value).encode(errors="backslashreplace")


def _write(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        members = [f"{encode_basestring(key)}:{_write(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join([_write(item) for item in value]) + "]"
    if isinstance(value, Number):
        return value.literal
    return str(value) if type(value) is int else json.dumps(value)


def _write_canonical(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        members = [
            f"{encode_basestring(key.lower())}:{_write_canonical(item)}"
            for key, item in value.items()
        ]
        return "{" + ",".join(sorted(members)) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_write_canonical(item) for item in value]) + "]"
    text = _write(value)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text.lower() else text
