"""What ingest would make of a message, worked out offline."""

from typing import Any

from spapi_inbox.notifications.parse import Rejected, parse
from spapi_inbox.notifications.types import TYPES, Effect

_REASONS = {
    Effect.READ_LISTING: "The listing is read from Amazon.",
    Effect.READ_INVENTORY: "The SKU's FBA stock is read from Amazon.",
    Effect.READ_ASIN: "The ASIN is searched for, and its listings are read.",
    Effect.READ_FEED: "The feed's result is read, then the listings that it names.",
    Effect.READ_RECORD: "Recorded and published; its record is updated if that kind is on.",
    Effect.WAKE_SWEEP: "Recorded and published; a sweep that asked for this report goes on.",
    Effect.ACCOUNT_STATUS: "Recorded and published; an account that leaves NORMAL alarms.",
    Effect.SECRET_EXPIRY: "Recorded and published; the coming expiry alarms.",
    Effect.NOTE: "Recorded and published.",
}


def explain(body: str | bytes) -> dict[str, Any]:
    """Its identifiers, an `action` and the `reason`. It does not judge whose message it is."""
    parsed = parse(body)
    if isinstance(parsed, Rejected):
        unknown = ("type", "notification_id", "subscription_id", "channel", "seller_id")
        return dict.fromkeys(unknown) | {
            "skus": [],
            "asins": [],
            "marketplace_ids": [],
            "action": "reject",
            "reason": parsed.reason,
        }
    reason = parsed.problem.reason if parsed.problem else _REASONS[parsed.effect]
    return {
        "type": parsed.type,
        "notification_id": parsed.notification_id,
        "subscription_id": parsed.subscription_id,
        "channel": parsed.channel,
        "seller_id": parsed.seller_id,
        "skus": parsed.skus,
        "asins": parsed.asins,
        "marketplace_ids": parsed.marketplace_ids,
        "action": parsed.action,
        "reason": reason if parsed.type in TYPES else f"Unknown type. {reason}",
    }
