"""When two listing documents say the same, whatever their order and Amazon's newest fields."""

from collections.abc import Collection, Iterator
from typing import Any

Path = tuple[str, ...]  # the keys that lead to a field, passing through arrays

ATTRIBUTES = "attributes"
# These come and go with the listing. Any other field that only one of two documents has is taken
# for a change in Amazon's format.
OPTIONAL_FIELDS = frozenset(
    {
        *("asin", "conditionType", "status", "fnSku", "itemName", "mainImage"),
        *("attributeNames", "enforcements", "actions", "expiryDate"),
        *("price", "points", "quantity", "costPrice"),
        *("relationships", "parentSkus", "childSkus", "variationTheme"),
        *("our_price", "discounted_price", "map_price", "maximum_retail_price"),
        *("minimum_seller_allowed_price", "maximum_seller_allowed_price"),
        *("quantity_discount_plan", "start_at", "end_at"),
        *("lead_time_to_ship_max_days", "restock_date", "is_inventory_available"),
    }
)


def canonical(dataset: str, value: Any) -> Any:
    """A dataset without empty fields, and in an order that does not depend on Amazon's."""
    return _ordered(value, keep_values_in_order=dataset == ATTRIBUTES)


def differs(dataset: str, old: Any, new: Any, ignoring: Collection[str] = ()) -> bool:
    """Whether two copies of a dataset differ in more than order and format."""
    if not old or not new:
        return bool(old or new)
    one_sided = set(_paths(old)) ^ set(_paths(new))
    # An attribute is the seller's own, whatever its name.
    format_only = {
        path
        for path in one_sided
        if path[-1] not in OPTIONAL_FIELDS and not (dataset == ATTRIBUTES and len(path) == 1)
    }

    def without_format(value: Any, path: Path = ()) -> Any:
        if isinstance(value, list):
            return [without_format(entry, path) for entry in value]
        if not isinstance(value, dict):
            return value
        fields = {
            name: without_format(field, (*path, name))
            for name, field in _fields(value)
            if (*path, name) not in format_only and name not in ignoring
        }
        # An object that loses all its fields must not pass for an absent one.
        return fields or (True if value else {})

    return bool(canonical(dataset, without_format(old)) != canonical(dataset, without_format(new)))


def _paths(value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, list):
        for entry in value:
            yield from _paths(entry, path)
    elif isinstance(value, dict):
        for name, field in _fields(value):
            yield (*path, name)
            yield from _paths(field, (*path, name))


def _fields(value: dict[str, Any]) -> list[tuple[str, Any]]:
    """One operation sends an empty field where the other leaves it out."""
    return [(name, field) for name, field in sorted(value.items()) if field not in (None, [], {})]


def _ordered(value: Any, keep_values_in_order: bool) -> Any:
    if isinstance(value, dict):
        return {name: _ordered(field, keep_values_in_order) for name, field in _fields(value)}
    if isinstance(value, list):
        entries = (_ordered(entry, keep_values_in_order) for entry in value)
        return sorted(entries, key=_selectors if keep_values_in_order else repr)
    return value


def _selectors(entry: Any) -> str:
    """The sort key of an attribute's entry: all but its value.

    Bullet points of one language and marketplace have equal keys, so they keep their order.
    """
    if not isinstance(entry, dict):
        return ""
    measure = ("value", "unit") if "value" in entry else ()
    return repr({name: field for name, field in entry.items() if name not in measure})
