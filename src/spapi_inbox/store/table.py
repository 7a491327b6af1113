"""DynamoDB for flat rows: encoding, paging, and the retries that botocore leaves to its caller."""

import random
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from botocore.exceptions import ClientError

from spapi_inbox.runtime.batching import chunks
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store import schema

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_dynamodb.literals import ComparisonOperatorType
    from types_boto3_dynamodb.type_defs import (
        AttributeValueTypeDef,
        ConditionTypeDef,
        QueryInputTypeDef,
    )

Row = dict[str, Any]  # values are str, int, float, bool or bytes; None is left out

ATTEMPTS = 7
FIRST_BACKOFF = 0.02
# Reasons for a cancelled transaction, or errors of a plain write, that say "try again".
CONTENTION = {
    "TransactionConflict",
    "TransactionConflictException",
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
    "RequestLimitExceeded",
}
INDEX_KEYS = {
    None: (schema.PARTITION_KEY, schema.SORT_KEY),
    schema.DUE_INDEX: (schema.DUE_PARTITION_KEY, schema.DUE_SORT_KEY),
    schema.LIST_INDEX: (schema.LIST_PARTITION_KEY, schema.LIST_SORT_KEY),
}
ABSENT = "attribute_not_exists(#pk)"
PRESENT = "attribute_exists(#pk)"


class Key(NamedTuple):
    pk: str
    sk: str = "-"

    @classmethod
    def of(cls, row: Row) -> "Key":
        return cls(row["pk"], row["sk"])


FORMAT_KEY = Key("format")


class Sieve(NamedTuple):
    """Has DynamoDB send only the rows whose `attribute` contains `text`, or that lack it."""

    attribute: str
    text: str


@dataclass(frozen=True)
class Write:
    """A put (`row`), an update (`update`) or, with neither, a delete.

    In expressions, `#name` is the attribute `name` and `:name` is `values["name"]`.
    """

    key: Key
    row: Row | None = None
    update: str | None = None
    condition: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Refused:
    """A condition failed and nothing was written. `row` is the existing row, or empty."""

    row: Row


class Table:
    def __init__(
        self, client: "DynamoDBClient", name: str, clock: Clock, rng: random.Random
    ) -> None:
        self._client = client
        self._name = name
        self._clock = clock
        self._rng = rng
        self._format_checked = False

    def get(self, key: Key) -> Row | None:
        reply = self._checked().get_item(TableName=self._name, **_key(key), ConsistentRead=True)
        return decode(reply["Item"]) if "Item" in reply else None

    def get_many(self, keys: Iterable[Key]) -> dict[Key, Row]:
        """Consistent reads. Keys with no row are left out."""
        rows = {}
        for chunk in chunks(dict.fromkeys(keys), 100):
            request = {"Keys": [encode(key._asdict()) for key in chunk], "ConsistentRead": True}
            for reply in self._batch(self._checked().batch_get_item, request, "UnprocessedKeys"):
                for row in map(decode, reply["Responses"].get(self._name, [])):
                    rows[Key.of(row)] = row
        return rows

    def query(
        self,
        partition: str,
        *,
        index: str | None = None,
        prefix: str = "",
        first: str = "",
        last: str = "",
        descending: bool = False,
        page: int = 1000,
        after: Row | None = None,  # an entry's keys: go on from the one after it
    ) -> Iterator[Row]:
        """Rows in sort-key order, a page at a time: by `prefix`, or from `first` to `last`."""
        request = self._query(partition, index, prefix, first, last, descending, page)
        if after:
            request["ExclusiveStartKey"] = encode(after)
        while True:
            reply = self._checked().query(**request)
            yield from map(decode, reply["Items"])
            if "LastEvaluatedKey" not in reply:
                return
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def query_page(
        self, after: Key, first: str, last: str, page: int, sieve: Sieve | None = None
    ) -> tuple[list[Row], str | None]:
        """One request: its rows and, if more may follow, the last sort key that it looked at."""
        request = self._query(after.pk, None, "", first, last, False, page)
        if after.sk > first:
            request["ExclusiveStartKey"] = encode(after._asdict())
        if sieve:
            del request["KeyConditions"]  # a request with an expression takes only expressions
            expressions = {
                "KeyConditionExpression": "#pk = :pk AND #sk BETWEEN :first AND :last",
                "FilterExpression": f"contains(#{sieve.attribute}, :text) "
                f"OR attribute_not_exists(#{sieve.attribute})",
            }
            values = {"pk": after.pk, "first": first, "last": last, "text": sieve.text}
            request.update(cast("QueryInputTypeDef", _expressions(expressions, values)))
        reply = self._checked().query(**request)
        reached = decode(reply.get("LastEvaluatedKey", {})).get(schema.SORT_KEY)
        return list(map(decode, reply["Items"])), reached

    def listed(self, name: str, **options: Any) -> Iterator[Row]:
        """The entries of a named list. They lag the table and hold little more than keys."""
        return self.query(name, index=schema.LIST_INDEX, **options)

    def count_listed(self, name: str, most: int) -> int:
        return sum(1 for _ in islice(self.listed(name, page=most), most))

    def follow(self, entries: Iterable[Row], page: int = 100) -> Iterator[Row]:
        """The rows that index entries point at, in order, less those that are gone."""
        for keys in chunks(map(Key.of, entries), page):
            rows = self.get_many(keys)
            yield from (rows[key] for key in keys if key in rows)

    def write(self, *writes: Write) -> Refused | None:
        """Write all or nothing. Several writes are one transaction."""
        client = self._checked()
        if len(writes) == 1:
            action, request = self._request(writes[0])
            reply = self._attempt(getattr(client, f"{action.lower()}_item"), **request)
        else:
            items = [dict([self._request(write)]) for write in writes]
            reply = self._attempt(client.transact_write_items, TransactItems=items)
        return reply if isinstance(reply, Refused) else None

    def update(self, write: Write) -> Row | Refused:
        """Write one update and return the row that it leaves."""
        _, request = self._request(write)
        reply = self._attempt(self._checked().update_item, **request, ReturnValues="ALL_NEW")
        return reply if isinstance(reply, Refused) else decode(reply["Attributes"])

    def write_many(self, writes: Iterable[Write]) -> int:
        """Unconditional puts and deletes of distinct keys, in no order. Returns how many."""
        count = 0
        for chunk in chunks(writes, 25):
            requests = [
                {"DeleteRequest": _key(write.key)}
                if write.row is None
                else {"PutRequest": {"Item": encode(write.row | write.key._asdict())}}
                for write in chunk
            ]
            self._batch(self._checked().batch_write_item, requests, "UnprocessedItems")
            count += len(chunk)
        return count

    def stamp_format(self) -> None:
        self.write(Write(FORMAT_KEY, {"format": schema.FORMAT}, condition=ABSENT))

    def check_format(self) -> None:
        """Refuse a table that a later release has migrated. It is read once for each process."""
        if self._format_checked:
            return
        reply = self._client.get_item(TableName=self._name, **_key(FORMAT_KEY))
        found = decode(reply.get("Item", {})).get("format", schema.FORMAT)
        if found > schema.FORMAT:
            raise Problem(
                f"Table {self._name} has format {found}, and this release reads up to format "
                f"{schema.FORMAT}. Upgrade spapi-inbox."
            )
        self._format_checked = True

    def _query(
        self,
        partition: str,
        index: str | None,
        prefix: str,
        first: str,
        last: str,
        descending: bool,
        page: int,
    ) -> "QueryInputTypeDef":
        partition_key, sort_key = INDEX_KEYS[index]
        # DynamoDB takes these or an expression alike. The emulator parses an expression afresh
        # for every row of the partition, which makes a large local table ten times as slow.
        conditions = {partition_key: _comparison("EQ", partition)}
        if prefix:
            conditions[sort_key] = _comparison("BEGINS_WITH", prefix)
        elif first and last:
            conditions[sort_key] = _comparison("BETWEEN", first, last)
        elif first or last:
            conditions[sort_key] = _comparison("GE" if first else "LE", first or last)
        request: QueryInputTypeDef = {
            "TableName": self._name,
            "ScanIndexForward": not descending,
            "Limit": page,
            "KeyConditions": conditions,
        }
        if index:
            request["IndexName"] = index
        else:
            request["ConsistentRead"] = True
        return request

    def _request(self, write: Write) -> tuple[str, dict[str, Any]]:
        expressions = {"UpdateExpression": write.update, "ConditionExpression": write.condition}
        request = {"TableName": self._name, **_expressions(expressions, write.values)}
        if write.condition:
            request["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
        if write.row is not None:
            return "Put", request | {"Item": encode(write.row | write.key._asdict())}
        return "Update" if write.update else "Delete", request | _key(write.key)

    def _attempt(self, call: Callable[..., Any], **request: Any) -> Any:
        """Returns Refused if a condition fails. Retries contention, and raises other errors."""
        attempt = 0
        while True:
            try:
                return call(**request)
            except ClientError as error:
                response: Mapping[str, Any] = error.response
                reasons = response.get("CancellationReasons") or [
                    response["Error"] | {"Item": response.get("Item", {})}
                ]
                for reason in reasons:
                    if reason.get("Code", "").startswith("ConditionalCheckFailed"):
                        return Refused(decode(reason.get("Item", {})))
                attempt += 1
                if attempt == ATTEMPTS or CONTENTION.isdisjoint(r.get("Code") for r in reasons):
                    raise
            self._back_off(attempt)

    def _batch(self, call: Callable[..., Any], request: Any, unprocessed: str) -> list[Any]:
        """DynamoDB does at least one item of a batch or raises, so this ends."""
        replies = [call(RequestItems={self._name: request})]
        while remaining := replies[-1].get(unprocessed):
            self._back_off(min(len(replies), ATTEMPTS))
            replies.append(call(RequestItems=remaining))
        return replies

    def _back_off(self, attempt: int) -> None:
        self._clock.sleep(self._rng.uniform(0, FIRST_BACKOFF * 2 ** (attempt - 1)))

    def _checked(self) -> "DynamoDBClient":
        """The client, once the table's format has been checked."""
        self.check_format()
        return self._client


def listed_as(name: str, order: str) -> Row:
    """The attributes that put a row in a named list."""
    return {schema.LIST_PARTITION_KEY: name, schema.LIST_SORT_KEY: order}


def set_or_remove(values: Row) -> str:
    """The update that sets these attributes, and removes those that are None."""
    sets = [f"#{name} = :{name}" for name, value in values.items() if value is not None]
    removes = [f"#{name}" for name, value in values.items() if value is None]
    return " ".join(
        f"{verb} {', '.join(clauses)}"
        for verb, clauses in (("SET", sets), ("REMOVE", removes))
        if clauses
    )


def shard(text: str, shards: int) -> int:
    return zlib.crc32(text.encode()) % shards


def encode(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _encode(value) for name, value in row.items() if value is not None}


def decode(item: Mapping[str, Any]) -> Row:
    return {name: _decode(value) for name, value in item.items()}


def _encode(value: str | bytes | float) -> "AttributeValueTypeDef":
    if isinstance(value, str):
        return {"S": str(value)}
    if isinstance(value, bytes):
        return {"B": value}
    return {"BOOL": value} if isinstance(value, bool) else {"N": repr(value)}


def _decode(typed: Mapping[str, Any]) -> Any:
    ((kind, value),) = typed.items()
    if kind != "N":
        return value
    return float(value) if "." in value else int(value)


def _key(key: Key) -> dict[str, Any]:
    return {"Key": encode(key._asdict())}


def _comparison(operator: "ComparisonOperatorType", *values: str) -> "ConditionTypeDef":
    return {"ComparisonOperator": operator, "AttributeValueList": list(map(_encode, values))}


def _expressions(expressions: Mapping[str, str | None], values: Mapping[str, Any]) -> Row:
    """DynamoDB refuses names and values that no expression uses, so send just those in use."""
    request: Row = {name: text for name, text in expressions.items() if text}
    text = " ".join(request.values())
    if names := re.findall(r"#(\w+)", text):
        request["ExpressionAttributeNames"] = {f"#{name}": name for name in names}
    if used := re.findall(r":(\w+)", text):
        request["ExpressionAttributeValues"] = encode({f":{name}": values[name] for name in used})
    return request
