"""The fake DynamoDB answers as the emulator does, for the requests that the code really makes."""

from functools import partial

import boto3
import pytest
from botocore.exceptions import ClientError

from spapi_inbox import Inbox
from spapi_inbox.local.emulator import emulator
from spapi_inbox.runtime.batching import chunks
from spapi_inbox.store import lanes, schema, turns, work
from spapi_inbox.store.table import ABSENT, INDEX_KEYS, PRESENT, Key, Write, decode, encode
from tests.format.sample import live_through_events
from tests.world import World

READS = ("get_item", "batch_get_item", "query")
WRITES = ("put_item", "update_item", "delete_item", "batch_write_item", "transact_write_items")


@pytest.fixture
def real(tmp_path):
    def keys(index):
        pairs = zip(INDEX_KEYS[index], ("HASH", "RANGE"), strict=True)
        return [{"AttributeName": name, "KeyType": type} for name, type in pairs]

    included = {"ProjectionType": "INCLUDE", "NonKeyAttributes": list(schema.LIST_ATTRIBUTES)}
    projections = {schema.DUE_INDEX: {"ProjectionType": "KEYS_ONLY"}, schema.LIST_INDEX: included}
    with emulator(tmp_path) as aws:
        session = boto3.Session("local", "local", region_name=aws["AWS_REGION"])
        client = session.client("dynamodb", endpoint_url=aws["AWS_ENDPOINT_URL"])
        client.create_table(
            TableName="table",
            BillingMode="PAY_PER_REQUEST",
            KeySchema=keys(None),
            AttributeDefinitions=[
                {"AttributeName": name, "AttributeType": "S"}
                for names in INDEX_KEYS.values()
                for name in names
            ],
            GlobalSecondaryIndexes=[
                {"IndexName": index, "KeySchema": keys(index), "Projection": projection}
                for index, projection in projections.items()
            ],
        )
        yield client


class Mirror:
    """Repeats on the emulator, from the same rows, the first request of each shape and outcome."""

    def __init__(self, fake, real):
        self.compared = set()
        self.differences = []  # noted, not raised: the code under test would catch it
        self._fake, self._real, self._copied = fake, real, {}

    def intercept(self, role, service, operation, request, proceed):
        if service == "dynamodb":
            before = dict(self._fake.rows)
            try:
                reply = proceed()
            except ClientError as error:
                self._compare(operation, request, before, error.response)
                raise
            self._compare(operation, request, before, reply)
            return reply
        return proceed()

    def _compare(self, operation, request, before, reply):
        changed = [key for key, row in self._fake.rows.items() if before.get(key) is not row]
        changed += before.keys() - self._fake.rows.keys()
        had = frozenset(name for key in changed for name in before.get(key, ()))
        outcome = "refused" if "Error" in reply else min(len(reply.get("Items", ())), 2)
        shape = operation, " ".join(_shape(request)), outcome, had
        if shape in self.compared or "ExclusiveStartKey" in request:
            return
        self.compared.add(shape)
        self._copy(before)
        if operation == "query":
            answers = [_paged(each, request) for each in (self._fake, self._real)]
        else:
            answers = [_essence(reply), _essence(_reply(getattr(self._real, operation), request))]
        if answers[0] != answers[1]:
            self.differences.append((request, *answers))
        for key in changed:
            found = self._real.get_item(TableName="table", Key=_encoded(key))
            self._copied[key] = decode(found.get("Item", {})) or None
            if self._copied[key] != self._fake.rows.get(key):
                self.differences.append((request, self._fake.rows.get(key), self._copied[key]))

    def _copy(self, rows):
        stale = [key for key in {*rows, *self._copied} if rows.get(key) != self._copied.get(key)]
        for keys in chunks(stale, 25):
            writes = [
                {"PutRequest": {"Item": encode(rows[key])}}
                if key in rows
                else {"DeleteRequest": {"Key": _encoded(key)}}
                for key in keys
            ]
            self._real.batch_write_item(RequestItems={"table": writes})
        self._copied = dict(rows)


def _encoded(key):
    return encode(Key(*key)._asdict())


def _shape(request):
    """A request's expressions and options, without its values."""
    for name, value in request.items():
        if name.endswith(("Expression", "Operator")) or name in ("IndexName", "ScanIndexForward"):
            yield str(value)
        elif name == "TransactItems":
            yield from (part for item in value for part in _shape(item))
        elif isinstance(value, dict):
            yield from _shape(value)


def _reply(call, request):
    try:
        return call(**request)
    except ClientError as error:
        return error.response


def _essence(reply):
    found = map(decode, reply.get("Responses", {}).get("table", ()))
    return (
        reply.get("Error", {}).get("Code"),
        [(r["Code"], decode(r.get("Item", {}))) for r in reply.get("CancellationReasons", ())],
        decode(reply.get("Item", {})),
        {Key.of(row): row for row in found},
        decode(reply.get("Attributes", {})),
    )


def _paged(client, request):
    """Every row, two at a time. The order of an index's equal keys is not defined."""
    query, rows, start = partial(client.query, **request | {"Limit": 2}), [], {}
    while True:
        reply = query(**start)
        rows += map(decode, reply["Items"])
        if "LastEvaluatedKey" not in reply:
            _, order = INDEX_KEYS[request.get("IndexName")]
            return [row[order] for row in rows], {Key.of(row): row for row in rows}
        start = {"ExclusiveStartKey": reply["LastEvaluatedKey"]}


def lose_races(world):
    """Have each condition fail, and make the requests that a quiet day does not."""
    services, lane, ticket = world.services, world.lane(), world.work("PLAIN")
    for also in ([], [Write(Key("other"), {})]):
        for _ in range(2):
            services.store.work.complete(ticket, ticket.read(world.clock.now()), *also)
    services.store.lanes.change(lane.id, retried_at=world.clock.now())
    services.store.lanes.change_unless_retried(lane, resume_at=1)
    services.store.lanes.change("nobody/na", resume_at=1)
    services.store.table.stamp_format()

    turn = services.turns.renew(lane.id, world.aws.dynamodb.rows["turns", lane.id]["turn"])
    world.run(0.01)
    services.turns.join(lane.id, urgent=False)
    services.turns.release(turn)
    services.turns.step_aside(turn, urgent=False, polled_at=0)
    services.turns.renew(lane.id, turn.id)

    notifications = Inbox(services).notifications
    notifications.reprocess(list(notifications.search(since="1970-01-01", until="0s", limit=None)))
    for held in services.store.holds.all():
        services.store.holds.restate(held.id, held.hold)
    list(services.store.history.of(world.key("PLAIN"), 0))


def test_the_fake_and_the_emulator_give_the_same_answers_and_leave_the_same_rows(real):
    world = World()
    mirror = Mirror(world.aws.dynamodb, real)
    world.aws.intercept = mirror.intercept
    messages = live_through_events(world)
    world.deliver(*messages)
    lose_races(world)

    assert mirror.differences == []
    assert {operation for operation, *_ in mirror.compared} == {*READS, *WRITES}
    for condition in (
        *(ABSENT, PRESENT, work.TICKET_HOLDS, lanes.NOT_RETRIED_SINCE),
        *(turns.HOLDS_LEASE, turns.NOT_WOKEN_SINCE),
    ):
        outcomes = {outcome for _, text, outcome, _ in mirror.compared if condition in text}
        assert outcomes == {0, "refused"}, condition
