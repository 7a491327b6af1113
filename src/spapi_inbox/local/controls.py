"""What a user can make the simulated Amazon do, by `local amazon` or over HTTP.

A control is one class in `CONTROLS`. Its fields are the HTTP body and the command's parameters,
and its docstring is the help.
"""

from decimal import Decimal
from typing import Any, Final, Literal

from pydantic import Field

from spapi_inbox.admin.sellers.registry import SELLER_ID
from spapi_inbox.domain.marketplaces import MARKETPLACES, find_marketplace
from spapi_inbox.local.control import Change, Control, SellerControl, Sku, Text, Units
from spapi_inbox.local.order_controls import CancelOrder, PlaceOrder, RequestCancel, ShipOrder
from spapi_inbox.local.simulator import Issue, Listing, Simulator
from spapi_inbox.local.simulator.inventory import FIGURES, Stock
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.errors import BadInput, NotFound


class AddSeller(Control):
    """Open a seller's account at Amazon.

    The stack learns of the seller when you give it the refresh token or the OAuth code from the
    answer. Repeat this for a new token and code, or for more marketplaces.
    """

    seller_id: str = Field(pattern=f"^{SELLER_ID.pattern}$")
    """The seller."""
    marketplaces: list[Text] = Field(default=["US"], min_length=1, max_length=len(MARKETPLACES))
    """Country codes or ids."""
    listings: int = Field(default=25, ge=0, le=100_000)
    """How many listings each new marketplace starts with, from SKU-000000 up."""

    def apply(self, amazon: Simulator) -> Json:
        ids = list(dict.fromkeys(find_marketplace(name).id for name in self.marketplaces))
        known = amazon.accounts.sellers.get(self.seller_id)
        new = [id for id in ids if known is None or id not in known.marketplace_ids]
        refresh_token = amazon.add_seller(self.seller_id, ids)
        amazon.reauthorize(self.seller_id)
        for id in new:
            amazon.seed_catalogue(self.seller_id, id, self.listings)
        return {
            "seller_id": self.seller_id,
            "marketplace_ids": ids,
            "refresh_token": refresh_token,
            "code": amazon.accounts.issue_code(refresh_token, amazon.clock.now()),
        }


class RevokeToken(SellerControl):
    """Withdraw a seller's authorisation. Its tokens are refused."""

    def apply(self, amazon: Simulator) -> Json:
        amazon.revoke(self.seller(amazon).id)
        return {"seller_id": self.seller_id, "revoked": True}


class RestoreToken(SellerControl):
    """Accept a seller's tokens again."""

    def apply(self, amazon: Simulator) -> Json:
        amazon.reauthorize(self.seller(amazon).id)
        return {"seller_id": self.seller_id, "revoked": False}


class ListingChange(Change):
    sku: Sku
    """The listing."""

    def find(self, amazon: Simulator) -> Listing | None:
        try:
            listing = amazon.listing(*self.where(amazon), self.sku)
        except KeyError:
            return None
        return None if listing.deleted else listing

    def edit(self, amazon: Simulator, **fields: Any) -> Json:
        if self.find(amazon) is None:
            raise NotFound(f"{self.seller_id} has no listing {self.sku!r} in this marketplace.")
        return _describe(amazon.edit(*self.where(amazon), self.sku, notify=True, **fields))


class ListingContent(ListingChange):
    title: Text | None = None
    """The title."""
    price: Decimal | None = Field(default=None, ge=0, max_digits=12, decimal_places=2)
    """The price, in the marketplace's currency."""
    quantity: int | None = Field(default=None, ge=0, le=10**9)
    """The stock. With 0 the listing is not buyable, and with more it is, unless suppressed."""
    buyable: bool | None = None
    """Whether it can be bought, whatever its stock."""

    def content(self, before: Listing | None) -> Json:
        fields: Json = {
            "title": self.title,
            "price": None if self.price is None else f"{self.price:.2f}",
            "quantity": self.quantity,
            "buyable": self.buyable,
        }
        if self.buyable is None and self.quantity is not None:
            suppressed = before is not None and any(each.enforcement for each in before.issues)
            fields["buyable"] = self.quantity > 0 and not suppressed
        return {name: value for name, value in fields.items() if value is not None}


class CreateListing(ListingContent):
    """Create a listing. What you leave out is made up."""

    def apply(self, amazon: Simulator) -> Json:
        if self.find(amazon):
            raise BadInput(f"{self.seller_id} already lists {self.sku!r}. See edit-listing.")
        fields = self.content(None)
        return _describe(amazon.create(*self.where(amazon), self.sku, notify=True, **fields))


class EditListing(ListingContent):
    """Change a listing. Amazon announces no new title or price."""

    def apply(self, amazon: Simulator) -> Json:
        if not (fields := self.content(self.find(amazon))):
            raise BadInput("Nothing to change. Give title, price, quantity or buyable.")
        return self.edit(amazon, **fields)


class SuppressListing(ListingChange):
    """Take a listing off sale, with an error."""

    reason: Text = "The main image is missing."
    """The issue's message."""
    code: Text = "18320"
    """The issue's code."""

    def apply(self, amazon: Simulator) -> Json:
        issue = Issue(self.code, "ERROR", self.reason, "LISTING_SUPPRESSED")
        return self.edit(amazon, buyable=False, issues=[issue])


class UnsuppressListing(ListingChange):
    """Clear a listing's issues. It goes back on sale if it has stock."""

    def apply(self, amazon: Simulator) -> Json:
        listing = self.find(amazon)
        return self.edit(amazon, buyable=bool(listing and listing.quantity), issues=[])


class DeleteListing(ListingChange):
    """Delete a listing."""

    def apply(self, amazon: Simulator) -> Json:
        return self.edit(amazon, deleted=True)


class SetStock(Change):
    """Set a SKU's FBA stock. Figures that you leave out stay as they are, or start at 0."""

    sku: Sku
    """The SKU. It needs no listing."""
    fulfillable: Units | None = None
    """Units that can be sold now."""
    inbound: Units | None = None
    """Units on their way to Amazon."""
    reserved: Units | None = None
    """Units held for orders, transfers or processing."""
    unfulfillable: Units | None = None
    """Units that can't be sold."""

    def apply(self, amazon: Simulator) -> Json:
        if not (figures := self.model_dump(include=set(FIGURES), exclude_none=True)):
            raise BadInput(f"Nothing to change. Give any of {', '.join(FIGURES)}.")
        stock = amazon.set_stock(*self.where(amazon), self.sku, notify=True, **figures)
        return _describe(stock) | stock.figures


class SetOffers(ListingChange):
    """Change the offers on a listing's product. What you leave out stays as it is."""

    price: Decimal | None = Field(default=None, gt=0, max_digits=12, decimal_places=2)
    """The price of our offer."""
    rival_price: Decimal | None = Field(default=None, ge=0, max_digits=12, decimal_places=2)
    """The price of another seller's offer. With 0 it leaves."""
    buy_box: Literal["cheapest", "ours", "rival", "both", "nobody", "unnamed"] = "cheapest"
    """Who wins. With `unnamed` the cheapest does, but Amazon does not say so."""
    end: bool = False
    """End our offer. Amazon sends nothing until it has a price again."""

    def apply(self, amazon: Simulator) -> Json:
        if (listing := self.find(amazon)) is None:
            raise NotFound(f"{self.seller_id} has no listing {self.sku!r} in this marketplace.")
        if self.end and self.price:
            raise BadInput("price: an offer that ends has none.")
        us, rival = self.seller_id, "A1SIMULATEDRIVAL"
        winners = {"ours": [us], "rival": [rival], "both": [us, rival], "nobody": []}
        rivals = {rival: f"{self.rival_price:.2f}"} if self.rival_price else {}
        shown = amazon.change_offers(
            *self.where(amazon),
            listing.asin,
            listing.condition.partition("_")[0].title(),
            our_price=f"{self.price:.2f}" if self.price else None if self.end else ...,
            rivals=None if self.rival_price is None else rivals,
            winners=winners.get(self.buy_box),
            names_winners=self.buy_box != "unnamed",
            notify=True,
        )
        return _describe(listing) | {"winners": [o.seller_id for o in shown.offers if o.winner]}


class FinishFeed(Change):
    """Finish a listings feed, with its report. No listing changes."""

    accepted: list[Sku] = Field(default=[])
    """The SKUs that were accepted."""
    warned: list[Sku] = Field(default=[])
    """The SKUs that were accepted with a warning."""
    rejected: list[Sku] = Field(default=[])
    """The SKUs that were rejected."""
    reason: Text = Issue().message
    """The message of each warning and rejection."""
    status: Literal["DONE", "FATAL", "CANCELLED"] = "DONE"
    """How the feed ended."""

    def apply(self, amazon: Simulator) -> Json:
        issues: dict[str | None, Issue] = {
            sku: Issue(severity=severity, message=self.reason)
            for severity, skus in (("WARNING", self.warned), ("ERROR", self.rejected))
            for sku in skus
        }
        message = amazon.finish_feed(
            *self.where(amazon), accepted=self.accepted, issues=issues, status=self.status
        )
        feed = message.get("detail", message)["payload"]["feedProcessingFinishedNotification"]
        return {"seller_id": self.seller_id, "feed_id": feed["feedId"]}


CONTROLS: Final[dict[str, type[Control]]] = {
    "add-seller": AddSeller,
    "revoke-token": RevokeToken,
    "restore-token": RestoreToken,
    "create-listing": CreateListing,
    "edit-listing": EditListing,
    "suppress-listing": SuppressListing,
    "unsuppress-listing": UnsuppressListing,
    "delete-listing": DeleteListing,
    "set-stock": SetStock,
    "set-offers": SetOffers,
    "place-order": PlaceOrder,
    "ship-order": ShipOrder,
    "cancel-order": CancelOrder,
    "request-cancel": RequestCancel,
    "finish-feed": FinishFeed,
}


def _describe(listing: Listing | Stock) -> Json:
    return {name: getattr(listing, name) for name in ("seller_id", "marketplace_id", "sku", "asin")}
