"""Message bodies from the files that people save: what `explain` and `replay` take."""

import json
import re
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spapi_inbox.notifications.normalise import MAX_DEPTH
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.errors import Problem

# Joining files leaves their byte order marks between values.
_BLANK = re.compile(r"[ \t\r\n\ufeff]*")
_TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels"


@dataclass(frozen=True)
class SavedMessage:
    file: str
    place: str  # "line 3", or "line 1, record 2" inside an SQS event
    body: str  # as the queue would carry it; it need not be a notification


def read_messages(path: Path) -> Iterator[SavedMessage]:
    """Each message of a file, or of standard input for `-`, decoded one at a time.

    Raises Problem on reaching text that is not JSON, after yielding all that came before.
    """
    file = "standard input" if str(path) == "-" else str(path)
    text = _read_text(path, file)
    line, counted = 1, 0
    try:
        for start, value in _values(text):
            line += text.count("\n", counted, start)
            counted = start
            for place, body in _bodies(value, f"line {line}"):
                yield SavedMessage(file, place, body)
    except json.JSONDecodeError as error:
        raise Problem(f"{file}, line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except RecursionError:
        raise Problem(f"{file}, line {line}: {_TOO_DEEP}.") from None


def _read_text(path: Path, file: str) -> str:
    try:
        raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        text = raw.decode("utf-8-sig")
    except OSError as error:
        raise Problem(f"{file} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Problem(f"{file}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    if _skip_blank(text, 0) == len(text):
        raise Problem(f"{file} is empty.")
    return text


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """JSON values, one after another, and where each starts. An array gives its items."""
    position = _skip_blank(text, 0)
    while position < len(text):
        if text[position] == "[":
            position = yield from _items(text, position)
        else:
            value, end = _decode(text, position)
            yield position, value
            position = end


def _items(text: str, bracket: int) -> Generator[tuple[int, Any], None, int]:
    position = _skip_blank(text, bracket + 1)
    while not text.startswith("]", position):
        value, end = _decode(text, position)
        yield position, value
        if not text.startswith((",", "]"), end):
            raise json.JSONDecodeError("not JSON: Expecting ',' or ']'", text, end)
        position = _skip_blank(text, end + 1) if text[end] == "," else end
    return _skip_blank(text, position + 1)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = exact_json.DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = re.sub(r"( starting)? at$", "", error.msg)
        if text.startswith(("```", "//", "/*", "#"), error.pos):
            cause = "Remove this comment or Markdown fence"
        raise json.JSONDecodeError(f"not JSON: {cause}", text, error.pos) from None
    except ValueError as error:
        raise json.JSONDecodeError(f"not JSON: {error}", text, start) from None
    except RecursionError:
        raise json.JSONDecodeError(_TOO_DEEP, text, start) from None
    return value, _skip_blank(text, end)


def _skip_blank(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _bodies(value: Any, place: str) -> Iterator[tuple[str, str]]:
    records = _member(value, "records", "messages")
    if isinstance(records, list):
        for number, record in enumerate(records, 1):
            yield f"{place}, record {number}", _body(record)
    else:
        yield place, _body(value)


def _body(record: Any) -> str:
    """An SQS record's body, untouched. Anything else is itself the body."""
    body = _member(record, "body")
    body = record if body is None else body
    return body if isinstance(body, str) else exact_json.dumps(body)


def _member(value: Any, *names: str) -> Any:
    """What an SQS wrapper holds. Lambda and the AWS CLI case its keys differently."""
    members = {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    if "notificationtype" in members:
        return None
    return next((members[name] for name in names if name in members), None)
