"""What we read from one of Amazon's inventory summaries. Every field of it is optional."""

from typing import NamedTuple, Self

from spapi_inbox.domain.record import Item
from spapi_inbox.reconcile.saving import digest_of
from spapi_inbox.runtime import shapes
from spapi_inbox.runtime.clock import parse_time


class Figures(NamedTuple):
    """None is a figure that Amazon did not give."""

    fulfillable: int | None
    inbound: int | None
    reserved: int | None
    unfulfillable: int | None

    def __str__(self) -> str:
        return ",".join("" if figure is None else str(figure) for figure in self)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*(int(figure) if figure else None for figure in text.split(",")))

    def lacks_any_of(self, other: Self) -> bool:
        return any(a is None and b is not None for a, b in zip(self, other, strict=True))

    def bears_out(self, claim: Self) -> bool:
        """Whether it has each figure that the claim gives."""
        return all(b in (None, a) for a, b in zip(self, claim, strict=True))


def figures(summary: Item) -> Figures:
    details = summary.get("inventoryDetails")
    stages = ("Working", "Shipped", "Receiving")
    return Figures(
        units(details, "fulfillableQuantity"),
        total(*(units(details, f"inbound{stage}Quantity") for stage in stages)),
        units(details, "reservedQuantity", "totalReservedQuantity"),
        units(details, "unfulfillableQuantity", "totalUnfulfillableQuantity"),
    )


def names(summary: Item) -> dict[str, str | None]:
    """The flat fields that say what the product is."""
    keys = {"asin": "asin", "fnsku": "fnSku", "title": "productName", "condition": "condition"}
    return {name: shapes.text(summary.get(key)) or None for name, key in keys.items()}


def updated_at(summary: Item) -> float | None:
    """It is often an empty string, and a change of inbound units does not move it."""
    time = summary.get("lastUpdatedTime")
    return parse_time(time) if isinstance(time, str) else None


def digest(summary: Item) -> str:
    """Of the flat fields. A new date, or units that move within a figure, are not a change."""
    return digest_of([figures(summary), names(summary)])


def units(value: object, *path: str) -> int | None:
    found = shapes.at(value, *path)
    return found if type(found) is int and abs(found) < 2**31 else None


def total(*parts: int | None) -> int | None:
    """Unknown if any part is."""
    return None if None in parts else sum(part or 0 for part in parts)
