"""The event, if any, for a change of a lane's row."""

from spapi_inbox.domain.lane import REVISIONS_PER_REGISTRATION, Fault, Lane, Status
from spapi_inbox.events import AuthorizationLost, AuthorizationRegained, Event, SellerRemoved
from spapi_inbox.runtime.clock import iso

REFUSALS = (Fault.TOKEN, Fault.ROLE, Fault.APPLICATION)


def describe_lane(old: Lane | None, new: Lane, at: float) -> Event | None:
    """`at` is when the row was written, so that a repeated event is the same event."""
    if old is None or old.status is Status.REMOVED:
        return None
    remaining = [] if new.status is Status.REMOVED else list(new.marketplace_ids)
    if removed := [id for id in old.marketplace_ids if id not in remaining]:
        return SellerRemoved(
            seller_id=new.seller_id,
            region=new.region,
            marketplace_ids=removed,
            remaining_marketplace_ids=remaining,
            at=iso(at),
            next_revision=old.first_revision + REVISIONS_PER_REGISTRATION,
        )
    if new.fault in REFUSALS and new.fault != old.fault:
        return AuthorizationLost(
            seller_id=new.seller_id,
            region=new.region,
            marketplace_ids=remaining,
            at=iso(at),
            fault=str(new.fault),
            reason=new.fault_detail,
        )
    if old.fault in REFUSALS and new.fault is None:
        return AuthorizationRegained(
            seller_id=new.seller_id, region=new.region, marketplace_ids=remaining, at=iso(at)
        )
    return None
