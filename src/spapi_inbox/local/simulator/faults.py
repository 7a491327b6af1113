"""Faults put between a caller and the simulator's honest answers."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator.catalogue import Catalogue, Catalogues
from spapi_inbox.local.simulator.inventory import LIES, SUMMARIES, Warehouses
from spapi_inbox.local.simulator.listings import bad_page_token, no_such_sku
from spapi_inbox.local.simulator.quotas import LISTINGS_OPERATIONS
from spapi_inbox.local.simulator.wire import Call, Json, Response, answer, error

_LISTINGS_KINDS = ("not_found", "stale", "partial", "no_summary", "other_sku", "other_marketplace")
KINDS = (*_LISTINGS_KINDS, "bad_page_token", "timeout", "drop", "not_json", "empty")
_OUTSIDE_SP_API = ("token", "download")
_CODES = {
    400: "InvalidInput",
    403: "Unauthorized",
    404: "NOT_FOUND",
    429: "QuotaExceeded",
    503: "ServiceUnavailable",
}


@dataclass(eq=False)
class Fault:
    """A standing fault; see `Simulator.inject`. As a context manager it clears itself."""

    kind: int | str
    operation: str | None = None
    seller: str | None = None
    marketplace_id: str | None = None
    sku: str | None = None
    times: int | None = None
    probability: float = 1.0
    hits: int = 0

    def clear(self) -> None:
        self.times = 0

    def __enter__(self) -> "Fault":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    @property
    def spent(self) -> bool:
        return self.times is not None and self.hits >= self.times

    def strikes(self, call: Call, chance: random.Random) -> bool:
        return (
            not self.spent
            and self.operation in (None, call.operation)
            and (self.operation is not None or call.operation not in _OUTSIDE_SP_API)
            and self.seller in (None, call.seller_id)
            and (self.marketplace_id is None or _names(call, self.marketplace_id))
            and (self.sku is None or self.sku in call.skus)
            and (
                self.kind not in _LISTINGS_KINDS
                or call.operation in LISTINGS_OPERATIONS
                or (self.kind in LIES and self.operation == SUMMARIES)
            )
            and (self.kind != "bad_page_token" or "pageToken" in call.query)
            and (self.probability >= 1 or chance.random() < self.probability)
        )

    def respond(
        self, call: Call, honest: Callable[[], Response], catalogues: Catalogues, fba: Warehouses
    ) -> Response:
        self.hits += 1
        match self.kind:
            case int(status) if call.operation == "token":
                return answer({"error": "server_error", "error_description": "Injected"}, status)
            case int(status):
                return error(status, _CODES.get(status, "InternalFailure"), "Injected fault.")
            case "drop":
                raise ConnectionResetError("The simulator dropped the connection.")
            case "timeout":
                honest()
                raise TimeoutError("The simulator's answer never arrived.")
            case "not_json":
                return Response(200, {"Content-Type": "text/html"}, b"<html>Bad gateway</html>")
            case "empty":
                return answer({})
            case "bad_page_token":
                return bad_page_token().response
        response = honest()
        if call.operation == SUMMARIES and response.status == 200:
            return fba.falsify(str(self.kind), self.sku, call, response)
        if self.kind == "stale" and response.status in (200, 404):
            catalogue = catalogues[call.seller_id, call.values("marketplaceIds")[0]]
            return self._backdate(call, response, catalogue)
        return self._falsify(call, response) if response.status == 200 else response

    def _backdate(self, call: Call, response: Response, catalogue: Catalogue) -> Response:
        """Show each struck listing as it was before its last visible change."""
        body, single = response.json(), "sku" in call.path
        found = [] if response.status == 404 else body.get("items", [body])
        items = {item["sku"]: item for item in found}
        for sku in dict.fromkeys([*items, *call.skus]):
            if self.sku in (None, sku) and (earlier := _earlier(call, catalogue, sku)):
                items[sku] = earlier
        if not items:
            return response
        if single:
            body = items[call.path["sku"]]
        else:
            total = body["numberOfResults"] + len(items) - len(found)
            body |= {"numberOfResults": total, "items": list(items.values())}
        return response._replace(status=200, body=answer(body).body)

    def _falsify(self, call: Call, response: Response) -> Response:
        body = response.json()
        items = body.get("items", [body])
        struck = [item for item in items if self.sku in (None, item["sku"])]
        if self.kind == "not_found":
            if "sku" in call.path:
                return response._replace(status=404, body=no_such_sku(call).response.body)
            kept = [item for item in items if item not in struck]
            body = {"numberOfResults": len(kept), "items": kept}
        asked = call.values("marketplaceIds")
        other = next(id_ for id_ in MARKETPLACES if id_ not in asked)
        for item in struck:
            if self.kind in ("partial", "no_summary"):
                summaries = item.get("summaries", []) if self.kind == "partial" else []
                for dataset in item.keys() - {"sku"}:
                    del item[dataset]
                item["summaries"] = summaries
            elif self.kind == "other_sku":
                item["sku"] += "-OTHER"
                while item["sku"] in call.skus:  # or it would be a lie that no client can detect
                    item["sku"] += "-OTHER"
            elif self.kind == "other_marketplace":
                text = answer(item).body.replace(asked[0].encode(), other.encode())
                item.update(response._replace(body=text).json())
        return response._replace(body=answer(body).body)


def _names(call: Call, marketplace_id: str) -> bool:
    """Listings calls name their marketplaces in the query, and report requests in the body."""
    return marketplace_id in call.values("marketplaceIds") or marketplace_id.encode() in call.body


def _earlier(call: Call, catalogue: Catalogue, sku: str) -> Json | None:
    """The document of the last version, other than a deletion, before the one that reads show."""
    shown = catalogue.shown.get(sku)
    before = catalogue.versions[sku][: shown.version - 1] if shown else []
    listing = next((each for each in reversed(before) if not each.deleted), None)
    return listing.document(call.values("includedData") or ["summaries"]) if listing else None
