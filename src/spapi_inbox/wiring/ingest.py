"""Ingest, put together. Keep a router or an ingest between batches: they cache the lanes."""

from spapi_inbox.ingest.accept import Ingest
from spapi_inbox.ingest.batch import IngestBatch
from spapi_inbox.ingest.routing import Router
from spapi_inbox.wiring.services import Services


def new_router(services: Services) -> Router:
    store = services.store
    return Router(
        store.lanes,
        store.subscriptions,
        store.work,
        services.kinds_on,
        services.settings.application_ids,
        services.clock,
    )


def new_ingest(services: Services) -> Ingest:
    return Ingest(new_router(services), services.store, services.clock)


def new_batch(services: Services, ingest: Ingest) -> IngestBatch:
    def delay(receipt_handle: str, seconds: int) -> None:
        services.aws("sqs").change_message_visibility(
            QueueUrl=services.environment.queue_url,
            ReceiptHandle=receipt_handle,
            VisibilityTimeout=seconds,
        )

    return IngestBatch(
        ingest,
        services.turns,
        services.store.counts,
        delay,
        clock=services.clock,
        meter=services.meter,
        pool=services.pool,
    )
