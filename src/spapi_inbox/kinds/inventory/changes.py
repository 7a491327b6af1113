"""FBA stock as plain fields, and what changed between two copies of it."""

from typing import Any

from spapi_inbox.domain.record import Record
from spapi_inbox.events import FlatInventory, InventoryChange, InventoryChanged, Units
from spapi_inbox.events.model import record_fields
from spapi_inbox.kinds.inventory import summary
from spapi_inbox.kinds.inventory.summary import Figures


def flatten(record: Record) -> FlatInventory:
    """A missing SKU keeps the figures that Amazon last showed."""
    fields: dict[str, Any] = summary.figures(record.item)._asdict() | summary.names(record.item)
    return FlatInventory(**record_fields(record), **fields, sku=record.key.name)


def describe_change(old: Record | None, new: Record) -> InventoryChanged | None:
    """None for a SKU that comes back from `missing` as it was."""
    if old and old.digest == new.digest:
        return None
    after = flatten(new)
    before = summary.figures(old.item) if old else None
    return InventoryChanged(
        seller_id=after.seller_id,
        marketplace_id=after.marketplace_id,
        sku=after.sku,
        asin=after.asin,
        revision=after.revision,
        changed_at=after.changed_at,
        changes=[*_changes(before, summary.figures(new.item))],
        before=Units(**before._asdict()) if before else None,
        after=after,
    )


def _changes(before: Figures | None, after: Figures) -> list[InventoryChange]:
    if before is None:
        return [InventoryChange.CREATED]
    changes = [
        InventoryChange(f"{name}_changed")
        for name, old, new in zip(Figures._fields, before, after, strict=True)
        if old != new
    ]
    if before.fulfillable is not None and after.fulfillable is not None:
        had, has = before.fulfillable > 0, after.fulfillable > 0
        if had != has:
            changes.append(InventoryChange.BACK_IN_STOCK if has else InventoryChange.RAN_OUT)
    return changes or [InventoryChange.OTHER]
