"""The event that passes a notification on."""

from typing import Any

from spapi_inbox.events.model import Event


class NotificationReceived(Event):
    """A notification of a type that causes no read."""

    detail_type = "Notification Received"
    bulky = ("payload",)

    type: str
    payload_version: str
    notification_id: str
    subscription_id: str | None
    seller_id: str | None
    marketplace_ids: list[str]
    event_time: str | None
    received_at: str
    payload: Any = None
