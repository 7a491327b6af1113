"""DynamoDB in memory: the operations and expressions that we use, with their limits.

Unlike the emulator, it is quick with large partitions and its indexes can lag.
"""
# ruff: noqa: N803 - the arguments have boto3's names

import base64
import re
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from functools import cache

from botocore.exceptions import ClientError

from spapi_inbox.runtime.clock import iso
from spapi_inbox.store import schema
from spapi_inbox.store.table import FORMAT_KEY, INDEX_KEYS, decode, encode

LAST = "\U0010ffff"


def aws_error(code, **fields):
    return ClientError({"Error": {"Code": code, "Message": code}, **fields}, "operation")


class DynamoDB:
    def __init__(self, clock):
        self.rows = {}  # by (pk, sk), decoded
        self.index_lag = lambda: 0  # seconds until the indexes show a write
        self.stream = []  # the records that the stack's filter lets through
        self.on_change = lambda old, new: None
        self.writes = 0
        self.items_read = 0
        self._clock = clock
        self._sorted = defaultdict(list)  # by (index, partition): (sort value, key)
        self._projected = {}
        self._lagging = deque()

    def get_item(self, TableName, Key, ConsistentRead=False):
        assert ConsistentRead or _key(Key) == FORMAT_KEY, "only indexes are modelled as stale"
        self.items_read += 1
        row = self.rows.get(_key(Key))
        return {"Item": encode(row)} if row else {}

    def batch_get_item(self, RequestItems):
        ((name, request),) = RequestItems.items()
        assert request["ConsistentRead"], "only indexes are modelled as stale"
        keys = list(map(_key, request["Keys"]))
        assert 0 < len(keys) == len(set(keys)) <= 100
        self.items_read += len(keys)
        found = [encode(self.rows[key]) for key in reversed(keys) if key in self.rows]
        return {"Responses": {name: found}, "UnprocessedKeys": {}}

    def query(self, Limit, ScanIndexForward, IndexName=None, ExclusiveStartKey=None, **request):
        self._catch_up()
        assert request.get("ConsistentRead", False) is (IndexName is None)
        partition_key, sort_key = INDEX_KEYS[IndexName]
        if "KeyConditionExpression" in request:
            request["KeyConditions"] = _key_conditions(request)
        partition, _ = _bounds(request["KeyConditions"][partition_key])
        entries = self._sorted[IndexName, partition]
        first, last = _bounds(request["KeyConditions"].get(sort_key))
        assert first <= last
        start, end = bisect_left(entries, (first,)), bisect_right(entries, (last, (LAST,)))
        if ExclusiveStartKey:
            after = ExclusiveStartKey[sort_key]["S"], _key(ExclusiveStartKey)
            if ScanIndexForward:
                start = bisect_right(entries, after)
            else:
                end = bisect_left(entries, after)
        if ScanIndexForward:
            page = entries[start : min(end, start + Limit)]
        else:
            page = entries[max(start, end - Limit) : end][::-1]
        self.items_read += len(page)
        rows = (self._projected[IndexName, key] if IndexName else self.rows[key] for _, key in page)
        reply = {"Items": list(map(encode, rows))}
        if len(page) == Limit:
            names = {*INDEX_KEYS[None], partition_key, sort_key}
            reply["LastEvaluatedKey"] = {name: reply["Items"][-1][name] for name in sorted(names)}
        if "FilterExpression" in request:
            reply["Items"] = [item for item in reply["Items"] if _passes(item, request)]
        return reply

    def put_item(self, **request):
        return self._write_one(request)

    update_item = delete_item = put_item

    def batch_write_item(self, RequestItems):
        (requests,) = RequestItems.values()
        changes = dict(self._plan(*request.values()) for request in requests)
        assert 0 < len(changes) == len(requests) <= 25
        for key, row in changes.items():
            self.store(key, row)
        return {"UnprocessedItems": {}}

    def transact_write_items(self, TransactItems):
        requests = [request for item in TransactItems for request in item.values()]
        changes = dict(map(self._plan, requests))
        assert len(changes) == len(requests) <= 100
        refusals = list(map(self._refusal, requests))
        if any(refusal is not None for refusal in refusals):
            reasons = [
                {"Code": "None"}
                if refusal is None
                else {"Code": "ConditionalCheckFailed"} | refusal
                for refusal in refusals
            ]
            raise aws_error("TransactionCanceledException", CancellationReasons=reasons)
        for key, row in changes.items():
            self.store(key, row)
        return {}

    def store(self, key, row):
        """Write or, with None, delete a row, as DynamoDB's own expiry does."""
        old = self.rows.pop(key, None)
        if row:
            assert 0 < len(key[1].encode()) <= 1024, key
            assert sum(len(v) for v in row.values() if isinstance(v, str | bytes)) < 400_000
            self.rows[key] = row
            if schema.ANNOUNCE in row and row != old:
                images = {"NewImage": _image(row)} | ({"OldImage": _image(old)} if old else {})
                images["ApproximateCreationDateTime"] = int(self._clock.now())
                self.stream.append({"eventName": "MODIFY" if old else "INSERT", "dynamodb": images})
        self.writes += 1
        if bool(old) != bool(row):
            self._reindex(None, key, old, row)
        self._lagging.append((self._clock.now() + self.index_lag(), key, old, row))
        self._catch_up()
        self.on_change(old, row)

    def has_work(self):
        """Whether the due index shows anything that is due, or a lane is in line."""
        self._catch_up()
        now = iso(self._clock.now())
        return bool(self._sorted[None, "turns"]) or any(
            entries[0][0] <= now or "#timed#" not in partition
            for (index, partition), entries in self._sorted.items()
            if entries and index == schema.DUE_INDEX
        )

    def _write_one(self, request):
        if (refusal := self._refusal(request)) is not None:
            raise aws_error("ConditionalCheckFailedException", **refusal)
        key, row = self._plan(request)
        self.store(key, row)
        return {"Attributes": encode(row)} if request.get("ReturnValues") == "ALL_NEW" else {}

    def _refusal(self, request):
        if "ConditionExpression" not in request:
            return None
        row = self.rows.get(_key(request.get("Key") or request["Item"]), {})
        values = decode(request.get("ExpressionAttributeValues", {}))
        if _condition(request["ConditionExpression"])(row, values):
            return None
        asked = request.get("ReturnValuesOnConditionCheckFailure") == "ALL_OLD"
        return {"Item": encode(row)} if row and asked else {}

    def _plan(self, request):
        key = _key(request.get("Key") or request["Item"])
        if "UpdateExpression" not in request:
            return key, decode(request["Item"]) if "Item" in request else None
        old = self.rows.get(key) or decode(request["Key"])
        values = decode(request.get("ExpressionAttributeValues", {}))
        row = dict(old)
        for verb, name, fallback_of, value in _update(request["UpdateExpression"]):
            if verb == "REMOVE":
                row.pop(name, None)
            elif verb == "ADD":
                row[name] = old.get(name, 0) + values[value]
            else:
                row[name] = old.get(fallback_of, values[value])
        return key, row

    def _catch_up(self):
        while self._lagging and self._lagging[0][0] <= self._clock.now():
            _, key, old, row = self._lagging.popleft()
            for index in (schema.DUE_INDEX, schema.LIST_INDEX):
                self._reindex(index, key, old, row)

    def _reindex(self, index, key, old, row):
        partition, order = INDEX_KEYS[index]
        if old and partition in old:
            entries = self._sorted[index, old[partition]]
            del entries[bisect_left(entries, (old[order], key))]
        if row and partition in row:
            insort(self._sorted[index, row[partition]], (row[order], key))
            extra = schema.LIST_ATTRIBUTES if index == schema.LIST_INDEX else ()
            names = ("pk", "sk", partition, order, *extra)
            self._projected[index, key] = {name: row.get(name) for name in names}


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]


def _image(row):
    image = encode(row)
    if "body" in row:
        image["body"] = {"B": base64.b64encode(row["body"]).decode()}
    return image


@cache
def _condition(expression):
    python = re.sub(
        r"#(\w+) ([=<>]) (:\w+)",
        lambda m: f"('{m[1]}' in row and row['{m[1]}'] {m[2].replace('=', '==')} values['{m[3]}'])",
        expression,
    )
    python = re.sub(r"attribute_exists\(#(\w+)\)", r"('\1' in row)", python)
    python = re.sub(r"attribute_not_exists\(#(\w+)\)", r"('\1' not in row)", python)
    assert "#" not in python, f"unsupported condition: {expression}"
    return eval("lambda row, values: " + python.replace(" AND ", " and ").replace(" OR ", " or "))


@cache
def _update(expression):
    """(verb, attribute, attribute of if_not_exists, value) for each action."""
    actions = []
    _, *parts = re.split(r"\b(SET|ADD|REMOVE) ", expression)
    for verb, clauses in zip(parts[::2], parts[1::2], strict=True):
        for clause in re.split(r", (?=#)", clauses.strip()):
            match = re.fullmatch(
                r"#(\w+)(?: (?:= )?(?:if_not_exists\(#(\w+), )?(:\w+)\)?)?", clause
            )
            assert match, f"unsupported update: {expression}"
            actions.append((verb, *match.groups()))
    assert len({name for _, name, _, _ in actions}) == len(actions), "overlapping paths"
    return actions


def _key_conditions(request):
    assert "KeyConditions" not in request
    assert request["KeyConditionExpression"] == "#pk = :pk AND #sk BETWEEN :first AND :last"
    pk, *sk = map(request["ExpressionAttributeValues"].get, (":pk", ":first", ":last"))
    return {
        "pk": {"ComparisonOperator": "EQ", "AttributeValueList": [pk]},
        "sk": {"ComparisonOperator": "BETWEEN", "AttributeValueList": sk},
    }


def _passes(item, request):
    pattern = r"contains\(#(\w+), (:\w+)\) OR attribute_not_exists\(#\1\)"
    name, value = re.fullmatch(pattern, request["FilterExpression"]).groups()
    return name not in item or request["ExpressionAttributeValues"][value]["S"] in item[name]["S"]


def _bounds(condition):
    """The first and the last key that a key condition admits."""
    if condition is None:
        return "", LAST
    values = [value["S"] for value in condition["AttributeValueList"]]
    assert all(values), "a key condition can't hold an empty string"
    return {
        "EQ": values * 2,
        "BETWEEN": values,
        "BEGINS_WITH": [*values, values[0] + LAST],
        "GE": [*values, LAST],
        "LE": ["", *values],
    }[condition["ComparisonOperator"]]
