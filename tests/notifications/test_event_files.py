import json

import pytest

from spapi_inbox.notifications.files import read_messages
from spapi_inbox.notifications.parse import parse
from spapi_inbox.runtime.errors import Problem
from tests.notifications.messages import body, message, on_eventbridge

A, B = message(Sku="é-1"), on_eventbridge(message(Sku="2"))
BODIES = [json.dumps(each, ensure_ascii=False) for each in (A, B)]
LAMBDA_EVENT = {"Records": [{"messageId": "m", "body": text} for text in BODIES]}
RECEIVED = {"Messages": [{"MessageId": "m", "Body": text} for text in BODIES]}
SHAPES = {
    "JSON Lines": "\n\n".join(BODIES) + "\n\n",
    "pretty, one after another": json.dumps(A, indent=2) + "\n\ufeff" + json.dumps(B, indent=2),
    "array": json.dumps([A, B], indent=2),
    "Lambda event": json.dumps(LAMBDA_EVENT, indent=2),
    "array of Lambda events": json.dumps([LAMBDA_EVENT, {"Records": []}]),
    "receive-message": json.dumps(RECEIVED, indent=4),
    "--query Messages": json.dumps(RECEIVED["Messages"]),
    "--query Messages[].Body": json.dumps(BODIES),
    "bodies edited into objects": json.dumps({"Records": [{"body": A}, {"body": B}]}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "événements du jour.json"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_every_way_of_saving_gives_the_same_notifications(path, shape, encoding, newline):
    path.write_text(SHAPES[shape], encoding=encoding, newline=newline)
    assert [parse(saved.body) for saved in read_messages(path)] == [parse(text) for text in BODIES]


def test_each_message_knows_its_place(path):
    path.write_text(f"\n[{body()},\n\n{json.dumps(LAMBDA_EVENT)}]\n{body()}")
    places = ["line 2", "line 4, record 1", "line 4, record 2", "line 5"]
    assert [saved.place for saved in read_messages(path)] == places


def test_numbers_stay_exact_and_a_junk_body_is_passed_on(path):
    path.write_text('{"n": 0.10000000000000000000010}\n{"Records": [{"body": " junk {"}]}')
    bodies = [saved.body for saved in read_messages(path)]
    assert bodies == ['{"n":0.10000000000000000000010}', " junk {"]


def test_a_notification_with_a_body_field_is_not_taken_for_a_wrapper(path):
    path.write_text(json.dumps(message() | {"body": "x", "messages": []}))
    assert [parse(saved.body).action for saved in read_messages(path)] == ["read"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{}\n{"a": }', "line 2, column 7: not JSON: Expecting value"),
        (b'{"a": "cut', "line 1, column 7: not JSON: Unterminated string."),
        (b"[{}\n{}]", "line 2, column 1: not JSON: Expecting ','"),
        (b"```json\n{}\n```", "line 1, column 1: not JSON: Remove this comment or Markdown fence"),
        (b"[{},", "line 1, column 5: not JSON"),
        (b'\n{"a": NaN}', "line 2, column 1: not JSON: NaN"),
        (b'{}\n"caf\xe9"', "line 2: not UTF-8"),
        ("{}".encode("utf-16"), "Save the file as UTF-8"),
        (b"[" * 2_000 + b"]" * 2_000, "64 levels"),
        (b"[" * 500_000, "64 levels"),
        (b" \r\n", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_name_the_place_and_the_cause(path, content, complaint):
    path.write_bytes(content)
    with pytest.raises(Problem) as raised:
        list(read_messages(path))
    assert str(raised.value).startswith(str(path))
    assert complaint in str(raised.value)
