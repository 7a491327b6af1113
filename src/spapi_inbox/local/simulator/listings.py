"""getListingsItem and searchListingsItems."""

import base64
import math
import random
import zlib
from dataclasses import dataclass

from spapi_inbox.local.simulator.catalogue import ORDERS, Catalogue, Catalogues, in_search
from spapi_inbox.local.simulator.documents import DATASETS, Listing
from spapi_inbox.local.simulator.wire import Call, Json, Refusal, Response, answer, invalid
from spapi_inbox.runtime.clock import DAY, iso, parse_time

CEILING = 1000
_IDENTIFIER_TYPES = ("SKU", "ASIN", "EAN", "FNSKU", "GTIN", "ISBN", "JAN", "MINSAN", "UPC")
_STATUSES = ("BUYABLE", "DISCOVERABLE")
_FAMILIES = ("variationParentSku", "packageHierarchySku")
_DATES = {"createdDate": "created", "lastUpdatedDate": "lastUpdated"}


def no_such_sku(call: Call) -> Refusal:
    where = call.query.get("marketplaceIds")
    return Refusal(404, "NOT_FOUND", f"SKU '{call.path['sku']}' not found in marketplace {where}")


def bad_page_token() -> Refusal:
    return invalid("The 'pageToken' is invalid, has expired or belongs to another search.")


@dataclass(frozen=True)
class _Filter:
    spans: dict[str, tuple[float, float]]
    severities: list[str]
    with_status: list[str]
    without_status: list[str]

    @classmethod
    def of(cls, call: Call) -> "_Filter":
        spans = {
            order: (_time(call, f"{name}After", -math.inf), _time(call, f"{name}Before", math.inf))
            for order, name in _DATES.items()
            if f"{name}After" in call.query or f"{name}Before" in call.query
        }
        return cls(
            spans,
            call.values("withIssueSeverity", ("WARNING", "ERROR")),
            call.values("withStatus", _STATUSES),
            call.values("withoutStatus", _STATUSES),
        )

    def is_a_span_of(self, order: str) -> bool:
        others = self.severities or self.with_status or self.without_status
        return not others and self.spans.keys() <= {order}

    def accepts(self, listing: Listing) -> bool:
        return (
            all(low <= ORDERS[by](listing)[0] <= high for by, (low, high) in self.spans.items())
            and all(status in listing.status for status in self.with_status)
            and not any(status in listing.status for status in self.without_status)
            and (not self.severities or any(i.severity in self.severities for i in listing.issues))
        )


class Listings:
    """Two switches make it misbehave, each by SKU and for every seller.

    Any answer that would hold a SKU in `unreadable` is a 500. A search finds and sorts a SKU in
    `misdated` as usual but shows the lastUpdatedDate given there, as when its index lags.
    """

    def __init__(self, catalogues: Catalogues, chance: random.Random, *, shuffle: bool) -> None:
        self.shuffle = shuffle
        self.unreadable: set[str] = set()
        self.misdated: dict[str, float] = {}
        self._catalogues = catalogues
        self._chance = chance
        # The latest search that no index serves, for each seller and set of marketplaces.
        self._cached: dict[tuple[str, str], tuple[object, list[Listing]]] = {}

    def get(self, call: Call) -> Response:
        item = self._item(call.path["sku"], self._open(call), _datasets(call))
        if item is None:
            raise no_such_sku(call)
        return answer(item)

    def search(self, call: Call) -> Response:
        catalogues, datasets = self._open(call), _datasets(call)
        size = call.number("pageSize", range(1, 21), 10)
        offset = _offset(call)
        listings, places = self._matches(call, catalogues)
        if call.choice("sortOrder", ("ASC", "DESC"), "DESC") == "DESC":
            places = places[::-1]
        reachable = places[:CEILING]
        page = [listings[place].sku for place in reachable[offset : offset + size]]
        pagination = {}
        if offset + size < len(reachable):
            pagination["nextToken"] = _page_token(call, offset + size)
        if offset:
            pagination["previousToken"] = _page_token(call, max(offset - size, 0))
        items = [self._item(sku, catalogues, datasets) for sku in page]
        for item in items:
            if item and item["sku"] in self.misdated and "identifiers" not in call.query:
                for summary in item.get("summaries", ()):
                    summary["lastUpdatedDate"] = iso(self.misdated[item["sku"]])
        return answer(
            {"numberOfResults": len(places)}
            | ({"pagination": pagination} if pagination else {})
            | {"items": items}
        )

    def _open(self, call: Call) -> list[Catalogue]:
        marketplace_ids = list(dict.fromkeys(call.values("marketplaceIds")))
        call.check_marketplaces(marketplace_ids)
        catalogues = [self._catalogues[call.seller_id, id_] for id_ in marketplace_ids]
        for catalogue in catalogues:
            catalogue.catch_up(call.now)
        return catalogues

    def _matches(self, call: Call, catalogues: list[Catalogue]) -> tuple[list[Listing], range]:
        """A list in ascending order, and the places in it that match."""
        order, wanted = call.choice("sortBy", ORDERS, "lastUpdatedDate"), _Filter.of(call)

        def select(candidates: list[Listing]) -> list[Listing]:
            by_sku = {each.sku: each for each in reversed(candidates) if wanted.accepts(each)}
            return sorted(by_sku.values(), key=ORDERS[order])

        if (named := _named(call, catalogues)) is not None:
            matches = select(named)
        elif len(catalogues) == 1 and wanted.is_a_span_of(order):
            return catalogues[0].between(order, wanted.spans.get(order))
        else:
            slot = call.seller_id, call.query["marketplaceIds"]
            state = order, wanted, [catalogue.changes for catalogue in catalogues]
            if slot not in self._cached or self._cached[slot][0] != state:
                by = next(iter(wanted.spans), order)
                spans = [catalogue.between(by, wanted.spans.get(by)) for catalogue in catalogues]
                candidates = [listings[place] for listings, places in spans for place in places]
                self._cached[slot] = state, select(candidates)
            matches = self._cached[slot][1]
        return matches, range(len(matches))

    def _item(self, sku: str, catalogues: list[Catalogue], datasets: list[str]) -> Json | None:
        shown = (catalogue.shown.get(sku) for catalogue in catalogues)
        documents = [each.document(datasets) for each in shown if each and not each.deleted]
        if not documents:
            return None
        if sku in self.unreadable:
            raise Refusal(500, "InternalFailure", "We encountered an internal error.")
        item = documents[0]
        for other in documents[1:]:
            for name in datasets:
                if name == "attributes":
                    for attribute, values in other[name].items():
                        item[name].setdefault(attribute, []).extend(values)
                else:
                    item[name] += [entry for entry in other[name] if entry not in item[name]]
        if self.shuffle:
            statuses = [summary["status"] for summary in item.get("summaries", ())]
            for unordered in (*statuses, item.get("issues", []), item.get("offers", [])):
                self._chance.shuffle(unordered)
        return item


def _datasets(call: Call) -> list[str]:
    return call.values("includedData", DATASETS) or ["summaries"]


def _named(call: Call, catalogues: list[Catalogue]) -> list[Listing] | None:
    """The listings that a search names outright. None if it names none."""
    identifiers = call.values("identifiers")
    families = [name for name in _FAMILIES if name in call.query]
    if bool(identifiers) != ("identifiersType" in call.query):
        raise invalid("'identifiers' and 'identifiersType' must be provided together.")
    if len(identifiers) > 20:
        raise invalid("At most 20 'identifiers' may be provided.")
    if len(families) + bool(identifiers) > 1:
        raise invalid(f"'identifiers', '{_FAMILIES[0]}' and '{_FAMILIES[1]}' exclude each other.")
    if not identifiers:
        return [] if families else None
    kind = call.choice("identifiersType", _IDENTIFIER_TYPES, "")
    if kind == "ASIN":
        return [each for c in catalogues for asin in identifiers for each in c.with_asin(asin)]
    shown = (catalogue.shown.get(sku) for catalogue in catalogues for sku in call.skus)
    return [listing for listing in shown if listing and in_search(listing)]


def _time(call: Call, name: str, default: float) -> float:
    if name not in call.query:
        return default
    if "T" not in call.query[name] or (moment := parse_time(call.query[name])) is None:
        raise invalid(f"Invalid '{name}' provided.")
    return moment


def _fingerprint(call: Call) -> int:
    search = sorted(pair for pair in call.query.items() if pair[0] != "pageToken")
    return zlib.crc32(repr((call.seller_id, search)).encode())


def _page_token(call: Call, offset: int) -> str:
    """A token holds a position, so results that change between pages shift under it.

    It starts with `+/`, which shows up a client that forgets to encode it.
    """
    state = f"{_fingerprint(call)} {offset} {int(call.now + DAY)}"
    return "+/" + base64.b64encode(state.encode()).decode()


def _offset(call: Call) -> int:
    if (token := call.query.get("pageToken")) is None:
        return 0
    try:
        state = base64.b64decode(token.removeprefix("+/"), validate=True)
        fingerprint, offset, expires_at = map(int, state.split())
    except ValueError:
        raise bad_page_token() from None
    if fingerprint != _fingerprint(call) or call.now > expires_at:
        raise bad_page_token()
    return offset
