"""Builders of message bodies."""

import json

US = "ATVPDKIKX0DER"


def message(type="LISTINGS_ITEM_STATUS_CHANGE", version="1.0", payload=None, **changes):
    listing = {"SellerId": "A1SELLER", "MarketplaceId": US, "Sku": "SKU-1"}
    return {
        "NotificationVersion": "1.0",
        "NotificationType": type,
        "PayloadVersion": version,
        "EventTime": "2026-12-01T09:00:00.123456789Z",
        "Payload": (listing if payload is None else payload) | changes,
        "NotificationMetadata": {
            "ApplicationId": "app",
            "SubscriptionId": "subscription",
            "PublishTime": "2026-12-01T09:00:02Z",
            "NotificationId": "notification",
        },
    }


def body(*args, **changes):
    return json.dumps(message(*args, **changes))


def on_eventbridge(notification):
    return {"version": "0", "id": "event", "detail-type": "any", "detail": notification}


def recased(value, change):
    if isinstance(value, dict):
        return {change(key): recased(item, change) for key, item in reversed(value.items())}
    return [recased(item, change) for item in value] if isinstance(value, list) else value


def every_form(notification):
    """The bodies of one notification on both channels, in four casings, its keys reordered."""
    casings = (
        lambda key: key[0].lower() + key[1:],
        lambda key: key[0].upper() + key[1:],
        str.lower,
        str.upper,
    )
    forms = [notification, *(recased(notification, casing) for casing in casings)]
    return [json.dumps(sent) for form in forms for sent in (form, on_eventbridge(form))]
