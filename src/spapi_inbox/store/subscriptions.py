"""Our subscriptions and destinations, and each lane's drift from the settings.

No Amazon call lists subscriptions across sellers, so their ids are kept here.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

from spapi_inbox.domain.drift import Drift
from spapi_inbox.store.table import Key, Row, Table, Write, listed_as

DRIFT = "drift"  # a partition with a row for each lane that has drifted, and for no other


@dataclass(frozen=True)
class Subscription:
    id: str
    lane: str
    type: str
    payload_version: str


class Subscriptions:
    def __init__(self, table: Table) -> None:
        self._table = table

    def find(self, subscription_id: str) -> Subscription | None:
        row = self._table.get(_key(subscription_id))
        return _subscription(row) if row else None

    def of_lane(self, lane: str) -> list[Subscription]:
        entries = self._table.listed(f"subscriptions#{lane}")
        return list(map(_subscription, self._table.follow(entries)))

    def put(self, subscription: Subscription) -> None:
        listed = listed_as(f"subscriptions#{subscription.lane}", subscription.type)
        self._table.write(Write(_key(subscription.id), asdict(subscription) | listed))

    def delete(self, subscription_id: str) -> None:
        self._table.write(Write(_key(subscription_id)))

    def destinations(self, region: str) -> dict[str, str]:
        """Destination ids in an SP-API region, by the queue URL or partner source they serve."""
        return {row["sk"]: row["id"] for row in self._table.query(f"destinations#{region}")}

    def put_destination(self, region: str, target: str, id: str) -> None:
        self._table.write(Write(Key(f"destinations#{region}", target), {"id": id}))

    def drift(self, lane: str = "") -> dict[str, list[Drift]]:
        rows = self._table.query(DRIFT, prefix=lane)
        return {row["sk"]: list(map(Drift.parse, json.loads(row["findings"]))) for row in rows}

    def put_drift(self, lane: str, drift: Iterable[Drift]) -> Write:
        findings = list(map(str, drift))
        return Write(Key(DRIFT, lane), {"findings": json.dumps(findings)} if findings else None)


def _key(subscription_id: str) -> Key:
    return Key(f"subscription#{subscription_id}")


def _subscription(row: Row) -> Subscription:
    return Subscription(**{field.name: row[field.name] for field in fields(Subscription)})
