"""Matching a notification by what it is about: a SKU, an order or some text."""

from collections.abc import Iterable

from spapi_inbox.admin.filters import AnyOf, matches, several
from spapi_inbox.notifications.parse import Notification
from spapi_inbox.runtime import exact_json
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.timeline import Listed, order_numbers, tag


class Subjects:
    """Each filter that is given must match, by any of its values."""

    def __init__(self, sku: AnyOf = None, order_id: AnyOf = None, text: AnyOf = None) -> None:
        self._skus = typed_or_trimmed(sku)
        self._orders = trimmed("order_id", order_id)
        self._texts = trimmed("text", text)
        self.given = any(each is not None for each in (sku, order_id, text))
        # For each filter that the index can answer, the tags of which an entry must have one.
        self._tags = [
            set(map(tag, names))
            for names in (self._skus, self._orders, _order_in_each(self._texts))
            if names is not None
        ]

    @property
    def indexed(self) -> bool:
        """Whether the index rules out most notifications, so that a long search is cheap."""
        return bool(self._tags)

    def may_match(self, listed: Listed) -> bool:
        return all(map(listed.may_name, self._tags))

    def match(self, notification: Notification, marked: Iterable[str] = ()) -> bool:
        """`marked` are the names of the work that it asked for."""
        return (
            matches(self._skus, *notification.skus, *marked)
            and matches(self._orders, notification.order_id)
            and _contains(notification.text, self._texts)
        )


def typed_or_trimmed(sku: AnyOf) -> list[str] | None:
    """A space at either end usually comes from pasting, but a SKU can really have one."""
    if sku is None:
        return None
    return list(several([form for each in several(sku) for form in (each, each.strip()) if form]))


def trimmed(name: str, wanted: AnyOf) -> list[str] | None:
    if wanted is None:
        return None
    values = [each.strip() for each in several(wanted)]
    if "" in values:
        raise BadInput(f"The filter {name} is blank. Give a value, or leave it out.")
    return values


def _order_in_each(texts: list[str] | None) -> list[str] | None:
    """A notification that holds such a text holds its order number. None if a text has none."""
    found = list(map(order_numbers, texts or ()))
    return [numbers[0] for numbers in found] if found and all(found) else None


def _contains(json: str, texts: list[str] | None) -> bool:
    """Try each text as typed, which finds `"quantity":0`, and JSON-escaped, which finds `12"`."""
    if texts is None:
        return True
    json = json.casefold()
    forms = (form for text in texts for form in (text, exact_json.dumps(text)[1:-1]))
    return any(form.casefold() in json for form in forms)
