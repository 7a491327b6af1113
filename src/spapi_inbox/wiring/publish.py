"""The publisher, put together."""

from spapi_inbox.publish.bus import Bus
from spapi_inbox.publish.log_writer import LogWriter
from spapi_inbox.publish.publisher import Publisher
from spapi_inbox.store.change import Change, RawRecord
from spapi_inbox.store.stream import Stream
from spapi_inbox.wiring.services import Services


def new_log_writer(services: Services) -> LogWriter:
    store, clock = services.store, services.clock
    return LogWriter(Stream(store), store.change_log, store.lanes, store.types.records, clock)


def new_publisher(services: Services) -> Publisher:
    store, clock = services.store, services.clock
    bus = Bus(lambda: services.aws("events"), services.environment.bus, clock, services.pool)
    return Publisher(
        Stream(store), new_log_writer(services), store.history, bus, services.kinds, clock
    )


def publish(services: Services, records: list[RawRecord]) -> list[RawRecord]:
    """Returns the records that could not be published."""
    return new_publisher(services).publish(records)


def log_changes(services: Services, records: list[RawRecord]) -> None:
    """Add the records to the change log, and publish no event."""
    new_log_writer(services).write(list(map(Change, records)))


def report_lag(services: Services, records: list[RawRecord]) -> None:
    new_publisher(services).report_lag(records)
