"""The table of notification types. Ingest, subscriptions and the docs all read it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Channel = Literal["sqs", "eventbridge"]
Action = Literal["read", "note", "hold"]


class Effect(StrEnum):
    """What a notification of a type sets off."""

    READ_LISTING = "read_listing"
    READ_INVENTORY = "read_inventory"
    READ_ASIN = "read_asin"
    READ_FEED = "read_feed"
    READ_RECORD = "read_record"  # noted whatever it holds, and marks a record if its kind is on
    WAKE_SWEEP = "wake_sweep"
    ACCOUNT_STATUS = "account_status"
    SECRET_EXPIRY = "secret_expiry"
    NOTE = "note"
    HOLD = "hold"

    @property
    def action(self) -> Action:
        if self in (Effect.READ_LISTING, Effect.READ_INVENTORY, Effect.READ_ASIN, Effect.READ_FEED):
            return "read"
        return "hold" if self is Effect.HOLD else "note"

    @property
    def marks_work(self) -> bool:
        return self.action == "read" or self is Effect.READ_RECORD


@dataclass(frozen=True, kw_only=True)
class NotificationType:
    """One type. A path is dotted camelCase keys below the wrapper, and passes through arrays."""

    channel: Channel = "sqs"
    version: str | None = "1.0"  # to subscribe with; None if the API takes no subscription
    also_reads: tuple[str, ...] = ()  # versions that Amazon delivers under that subscription
    effect: Effect = Effect.NOTE
    also_published: bool = False  # although its action is "read"
    wrapper: str | None = None
    seller: tuple[str, ...] = ()  # the first path that names a seller wins
    sku: str | None = None
    asin: str | None = None
    marketplace: str | None = None
    reference: str | None = None
    order: str | None = None
    filters: tuple[str, ...] = ()  # the filter keys that the settings file may give it
    needs_event_filter: bool = False  # Amazon can refuse a subscription that has no directive
    family: str | None = None  # the settings key that switches it with its relatives
    default: bool = False  # subscribed to unless the settings say otherwise

    @property
    def readable_versions(self) -> tuple[str, ...]:
        return (self.version, *self.also_reads) if self.version else self.also_reads


_CEL = ("filter_expression",)
_SELLER = ("sellerId",)
_ACCOUNT = ("accountId",)


def _listing_change(version: str) -> NotificationType:
    return NotificationType(
        channel="eventbridge",
        version=version,
        effect=Effect.READ_LISTING,
        seller=_SELLER,
        sku="sku",
        asin="asin",
        marketplace="marketplaceId",
        family="listings",
        default=True,
    )


def _asin_change(family: str, *, also_published: bool = False) -> NotificationType:
    return NotificationType(
        channel="eventbridge",
        effect=Effect.READ_ASIN,
        also_published=also_published,
        asin="asin",
        marketplace="marketplaceId",
        family=family,
    )


def _offer_change(
    wrapper: str | None, filters: tuple[str, ...] = _CEL, family: str | None = None
) -> NotificationType:
    return NotificationType(
        effect=Effect.READ_RECORD if family else Effect.NOTE,
        wrapper=wrapper,
        seller=_SELLER,
        asin="offerChangeTrigger.asin",
        marketplace="offerChangeTrigger.marketplaceId",
        filters=filters,
        needs_event_filter="marketplaces" in filters,
        family=family,
    )


def _hourly_figures(wrapper: str) -> NotificationType:
    return NotificationType(
        version="2020-09-04",
        also_reads=("1.0",),
        wrapper=wrapper,
        seller=_ACCOUNT,
        asin="asin",
        marketplace="marketplaceId",
        filters=_CEL,
    )


TYPES: dict[str, NotificationType] = {
    "LISTINGS_ITEM_STATUS_CHANGE": _listing_change("1.0"),
    "LISTINGS_ITEM_ISSUES_CHANGE": _listing_change("2023-12-13"),
    "LISTINGS_ITEM_MFN_QUANTITY_CHANGE": _listing_change("1.0"),
    "FBA_INVENTORY_AVAILABILITY_CHANGES": NotificationType(
        effect=Effect.READ_INVENTORY,
        seller=_SELLER,
        sku="sku",
        asin="asin",
        marketplace="fulfillmentInventoryByMarketplace.marketplaceId",
        filters=_CEL,
        family="fba_inventory",
        also_published=True,
    ),
    "ITEM_PRODUCT_TYPE_CHANGE": _asin_change("product_types"),
    "BRANDED_ITEM_CONTENT_CHANGE": _asin_change("branded_content", also_published=True),
    "FEED_PROCESSING_FINISHED": NotificationType(
        also_reads=("2020-09-04",),
        effect=Effect.READ_FEED,
        wrapper="feedProcessingFinishedNotification",
        seller=_SELLER + _ACCOUNT,
        reference="feedId",
        filters=_CEL,
        family="feeds",
        default=True,
    ),
    "REPORT_PROCESSING_FINISHED": NotificationType(
        also_reads=("2020-09-04",),
        effect=Effect.WAKE_SWEEP,
        wrapper="reportProcessingFinishedNotification",
        seller=_SELLER + _ACCOUNT,
        reference="reportId",
        filters=_CEL,
        family="reports",
        default=True,
    ),
    "ACCOUNT_STATUS_CHANGED": NotificationType(
        version="2021-01-01",
        effect=Effect.ACCOUNT_STATUS,
        wrapper="accountStatusChangeNotification",
        reference="currentAccountStatus",
        filters=_CEL,
        family="account_status",
        default=True,
    ),
    "PRODUCT_TYPE_DEFINITIONS_CHANGE": NotificationType(
        channel="eventbridge", seller=_ACCOUNT, marketplace="marketplaceId", family="product_types"
    ),
    "ORDER_CHANGE": NotificationType(
        effect=Effect.READ_RECORD,
        wrapper="orderChangeNotification",
        seller=_SELLER,
        sku="summary.orderItems.sellerSku",
        order="amazonOrderId",
        marketplace="summary.marketplaceId",
        filters=("order_change_types", *_CEL),
        needs_event_filter=True,
        family="orders",
    ),
    "ANY_OFFER_CHANGED": _offer_change(
        "anyOfferChangedNotification", ("marketplaces", "aggregation_minutes", *_CEL), "offers"
    ),
    "B2B_ANY_OFFER_CHANGED": _offer_change("b2bAnyOfferChangedNotification"),
    "PRICING_HEALTH": _offer_change(None),
    "DATA_KIOSK_QUERY_PROCESSING_FINISHED": NotificationType(
        also_reads=("2023-11-15",), seller=_ACCOUNT
    ),
    "FBA_OUTBOUND_SHIPMENT_STATUS": NotificationType(
        wrapper="fbaOutboundShipmentStatusNotification",
        seller=_SELLER,
        order="amazonOrderId",
        filters=_CEL,
    ),
    "FULFILLMENT_ORDER_STATUS": NotificationType(
        version="2026-07-04",
        also_reads=("1.0",),
        wrapper="fulfillmentOrderStatusNotification",
        seller=_SELLER,
        sku="fulfillmentReturnItem.sellerSku",
        order="sellerFulfillmentOrderId",
        filters=_CEL,
    ),
    "FEE_PROMOTION": NotificationType(
        wrapper="feePromotionNotification",
        seller=("merchantId",),
        marketplace="marketplaceId",
        filters=_CEL,
    ),
    "TRANSACTION_UPDATE": NotificationType(
        wrapper="transactionUpdateNotification",
        seller=("sellingPartnerMetadata.sellingPartnerId",),
        marketplace="sellingPartnerMetadata.marketplaceId",
        filters=_CEL,
    ),
    "DETAIL_PAGE_TRAFFIC_EVENT": _hourly_figures("detailPageTrafficEvents"),
    "ITEM_INVENTORY_EVENT_CHANGE": _hourly_figures("itemInventoryEventChanges"),
    "ITEM_SALES_EVENT_CHANGE": _hourly_figures("itemSalesEventChanges"),
    "EXTERNAL_FULFILLMENT_SHIPMENT_STATUS_CHANGE": NotificationType(
        wrapper="externalFulfillmentShipmentNotification", seller=("merchantId",), filters=_CEL
    ),
    "SHIPMENT_TRACKING_MILESTONE_CHANGED": NotificationType(
        version="2026-01-30", filters=("tracking_identifier",)
    ),
    "TAX_INVOICE_EXPORT_STATUS_CHANGE": NotificationType(marketplace="marketplaceId"),
    "TAX_INVOICE_ISSUANCE_STATUS": NotificationType(marketplace="marketplaceId"),
    "TAX_INVOICE_ISSUANCE_ELIGIBILITY_STATUS_CHANGE": NotificationType(marketplace="marketplaceId"),
    "APPLICATION_OAUTH_CLIENT_SECRET_EXPIRY": NotificationType(
        version=None,
        effect=Effect.SECRET_EXPIRY,
        wrapper="applicationOAuthClientSecretExpiry",
        reference="clientSecretExpiryTime",
    ),
    "APPLICATION_OAUTH_CLIENT_NEW_SECRET": NotificationType(version=None, effect=Effect.HOLD),
}

# Amazon's schema for the status type spells it this way; its example and its docs do not.
ALIASES = {"LISTINGS_ITEM_STATUS_CHANGED": "LISTINGS_ITEM_STATUS_CHANGE"}

# How a type that is not in the table is read.
UNKNOWN = NotificationType(
    version=None, seller=_SELLER, sku="sku", asin="asin", marketplace="marketplaceId"
)
