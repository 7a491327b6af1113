"""The subscriptions that we registered. No Amazon call lists them across sellers."""

from dataclasses import asdict, dataclass, fields

from spapi_inbox.store.table import Key, Row, Table, Write, listed_as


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


def _key(subscription_id: str) -> Key:
    return Key(f"subscription#{subscription_id}")


def _subscription(row: Row) -> Subscription:
    return Subscription(**{field.name: row[field.name] for field in fields(Subscription)})
