"""The event that passes a notification on."""

import shlex
from typing import Any

from spapi_inbox.events.model import Event


class NotificationReceived(Event):
    """A notification of a type that causes no read."""

    detail_type = "Notification Received"

    type: str
    payload_version: str
    notification_id: str
    subscription_id: str | None
    seller_id: str | None
    marketplace_ids: list[str]
    event_time: str | None
    received_at: str
    payload: Any = None

    def fields(self) -> dict[str, Any]:
        # The payload goes as it is: pydantic would round its long numbers.
        return self.model_dump(exclude={"payload"}) | {"payload": self.payload}

    def essentials(self) -> dict[str, Any]:
        return self.fields() | {"payload": None}

    def command_for_rest(self) -> str:
        return shlex.join(["spapi-inbox", "inbox", "show", self.notification_id])
