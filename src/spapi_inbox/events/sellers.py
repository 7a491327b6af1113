"""The events about a seller in one SP-API region."""

from spapi_inbox.events.model import Event, Timestamp


class ImportFinished(Event):
    """The records that a marketplace's first sweep found are stored, and can be queried."""

    detail_type = "Import Finished"

    seller_id: str
    marketplace_id: str
    kind: str
    finished_at: Timestamp
    stored: int
    unread: int  # Amazon keeps failing their reads, which are still retried
    error: str | None  # a part of the sweep that was given up


class AuthorizationLost(Event):
    """Amazon refuses our calls for this seller, so the copy is not being kept fresh."""

    detail_type = "Authorization Lost"

    seller_id: str
    region: str
    marketplace_ids: list[str]
    at: Timestamp
    fault: str
    reason: str | None


class AuthorizationRegained(Event):
    """Amazon accepts our calls again, and a full sweep catches up."""

    detail_type = "Authorization Regained"

    seller_id: str
    region: str
    marketplace_ids: list[str]
    at: Timestamp


class SellerRemoved(Event):
    """Drop the seller's records in `marketplace_ids` whose revision is below `next_revision`."""

    detail_type = "Seller Removed"

    seller_id: str
    region: str
    marketplace_ids: list[str]
    remaining_marketplace_ids: list[str]
    at: Timestamp
    next_revision: int  # revisions start here or higher if the marketplaces are added again
