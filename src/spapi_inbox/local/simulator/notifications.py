"""The messages that Amazon sends, spelled as it spells each type."""

import json
import random

from spapi_inbox.local.simulator import inventory
from spapi_inbox.local.simulator.documents import Listing
from spapi_inbox.local.simulator.subscriptions import (
    EVENTBRIDGE_ONLY,
    Subscription,
    partner_source,
)
from spapi_inbox.local.simulator.wire import Json, new_uuid
from spapi_inbox.runtime.clock import iso

STATUS = "LISTINGS_ITEM_STATUS_CHANGE"
ISSUES = "LISTINGS_ITEM_ISSUES_CHANGE"
QUANTITY = "LISTINGS_ITEM_MFN_QUANTITY_CHANGE"
FBA_INVENTORY = "FBA_INVENTORY_AVAILABILITY_CHANGES"
PRODUCT_TYPE = "ITEM_PRODUCT_TYPE_CHANGE"
BRANDED_CONTENT = "BRANDED_ITEM_CONTENT_CHANGE"
FEED = "FEED_PROCESSING_FINISHED"
REPORT = "REPORT_PROCESSING_FINISHED"
ACCOUNT = "ACCOUNT_STATUS_CHANGED"

AWS_ACCOUNT = {"accountId": "000000000000", "region": "us-east-1"}
_CAMEL_CASE = (FEED, REPORT, ACCOUNT)
_VERSIONS = {ISSUES: "2023-12-13", ACCOUNT: "2021-01-01"}
# These arrive under another version than the one subscribed to.
_DELIVERED_VERSIONS = {FEED: "2020-09-04", REPORT: "2020-09-04"}


def payload_version(type_: str) -> str:
    return _VERSIONS.get(type_, "1.0")


def types_for(before: Listing | None, after: Listing) -> list[str]:
    """The types that announce a change. Price, title and attributes have none."""
    if before is None or before.deleted or after.deleted:
        return [STATUS, ISSUES] if after.issues and not after.deleted else [STATUS]
    changed = {
        STATUS: before.status != after.status,
        ISSUES: before.issues != after.issues,
        QUANTITY if after.channel == "DEFAULT" else FBA_INVENTORY: before.stock != after.stock,
        PRODUCT_TYPE: before.product_type != after.product_type,
    }
    return [type_ for type_, differs in changed.items() if differs]


def listing_payload(type_: str, before: Listing | None, listing: Listing) -> Json:
    where = {"MarketplaceId": listing.marketplace_id, "Asin": listing.asin}
    who = {"SellerId": listing.seller_id, "Sku": listing.sku}
    subject = who | (where if listing.has_summary else {"MarketplaceId": listing.marketplace_id})
    if type_ == STATUS:
        status = ["DELETED"] if listing.deleted else listing.status
        return subject | {"CreatedDate": iso(listing.created_at), "Status": status}
    if type_ == ISSUES:
        severities = sorted({issue.severity for issue in listing.issues} - {"INFO"}) or ["NONE"]
        actions = sorted({issue.enforcement for issue in listing.issues if issue.enforcement})
        enforcements = {"EnforcementActions": actions} if actions else {}
        return subject | {"Severities": severities} | enforcements
    if type_ == QUANTITY:
        stock, earlier = listing.stock, before.stock if before else {}
        channel = max(stock, key=lambda code: stock[code] != earlier.get(code))
        return who | {"FulfillmentChannelCode": channel, "Quantity": stock[channel]}
    if type_ == PRODUCT_TYPE:
        previous = (before or listing).product_type
        return where | {"PreviousProductType": previous, "CurrentProductType": listing.product_type}
    if type_ == BRANDED_CONTENT:
        return where | {"BrandName": "Example Brand", "AttributesChanged": ["item_name"]}
    if type_ == FBA_INVENTORY:
        names = listing.seller_id, listing.marketplace_id, listing.sku, listing.asin, listing.title
        return inventory.payload([inventory.Stock(*names, fulfillable=listing.quantity)])
    raise ValueError(f"{type_} is not a notification about a listing.")


def finished_payload(kind: str, seller_id: str, job: Json) -> Json:
    """The payload for a finished "feed" or "report", from what getFeed or getReport shows."""
    names = f"{kind}Id", f"{kind}Type", "processingStatus"
    names_of_documents = "resultFeedDocumentId", "reportDocumentId"
    facts = {name: job[name] for name in (*names, *names_of_documents) if name in job}
    account = {"sellerId": seller_id, "accountId": f"amzn1.merchant.o.{seller_id}"}
    return {f"{kind}ProcessingFinishedNotification": account | facts}


def through_sns(message: Json, topic_arn: str) -> Json:
    """A message as a user's own SNS topic forwards it when raw message delivery is off."""
    return {"Type": "Notification", "TopicArn": topic_arn, "Message": json.dumps(message)}


def build(
    type_: str,
    payload: Json,
    *,
    application_id: str,
    subscription: Subscription | str,
    channel: str | None,
    happened_at: float,
    now: float,
    chance: random.Random,
) -> Json:
    """A whole message, for a live subscription or for the id of one that does not exist."""
    if channel not in (None, "sqs", "eventbridge"):
        raise ValueError(f"The channel is 'sqs' or 'eventbridge', not {channel!r}.")
    if isinstance(subscription, str):
        subscription_id, version = subscription, payload_version(type_)
        bridge: Json | None = AWS_ACCOUNT if type_ in EVENTBRIDGE_ONLY else None
    else:
        subscription_id, version = subscription.id, subscription.payload_version
        bridge = subscription.destination.event_bridge

    def spelled(fields: Json) -> Json:
        if type_ in _CAMEL_CASE:
            return {name[0].lower() + name[1:]: value for name, value in fields.items()}
        return fields

    metadata = {
        "ApplicationId": application_id,
        "SubscriptionId": subscription_id,
        "PublishTime": iso(now),
        "NotificationId": new_uuid(chance),
    }
    version = _DELIVERED_VERSIONS.get(type_, version)
    notification = spelled(
        {
            "NotificationVersion": "2020-09-04" if type_ in _DELIVERED_VERSIONS else "1.0",
            "NotificationType": type_,
            "PayloadVersion": version,
            "EventTime": iso(happened_at),
            "Payload": payload,
            "NotificationMetadata": spelled(metadata),
        }
    )
    if channel == "sqs" or (channel is None and bridge is None):
        return notification
    bridge = bridge or AWS_ACCOUNT
    return {
        "version": "0",
        "id": new_uuid(chance),
        "detail-type": type_,
        "source": partner_source(bridge["accountId"], application_id),
        "account": bridge["accountId"],
        "time": iso(now)[:19] + "Z",
        "region": bridge["region"],
        "resources": [],
        "detail": notification,
    }
