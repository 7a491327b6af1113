"""Ingest, put together."""

from spapi_inbox.ingest.accept import Ingest
from spapi_inbox.ingest.routing import Router
from spapi_inbox.wiring.services import Services


def new_router(services: Services) -> Router:
    return Router(services)


def new_ingest(services: Services) -> Ingest:
    return Ingest(services)
