"""The daily audit of subscriptions, put together as a step for the worker."""

from functools import partial

from spapi_inbox.reconcile.kind import Step
from spapi_inbox.subscriptions.audit_step import audit_step
from spapi_inbox.wiring.services import Services


def daily_audit(services: Services) -> Step:
    return partial(audit_step, services.environment.queue_url)
