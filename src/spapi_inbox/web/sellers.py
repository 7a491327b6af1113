"""The routes of a seller's life."""

from collections.abc import Iterable
from http import HTTPStatus

from pydantic import BaseModel, Field, SecretStr

from spapi_inbox.admin.api_record import ApiRecord
from spapi_inbox.admin.sellers.onboarding import AddedSeller
from spapi_inbox.admin.sellers.status import SellerDetail
from spapi_inbox.web.operation import Call, Input, Operation
from spapi_inbox.web.paging import dumps

SUBSCRIBE_SECONDS = 20  # API Gateway gives up after 30.


class NewSeller(Input):
    """Give either `refresh_token` or `code`."""

    seller_id: str
    refresh_token: SecretStr | None = None
    code: SecretStr | None = Field(default=None, description="Amazon's `spapi_oauth_code`.")
    redirect_uri: str | None = Field(default=None, description="The one that got the code.")
    marketplaces: list[str] | None = Field(
        default=None, description="Country codes or ids. By default, all that the token has."
    )
    subscribe: bool = True


class RemovalScope(Input):
    marketplaces: list[str] | None = Field(default=None, description="Remove only these.")


class Sellers(BaseModel):
    """One item for each seller and SP-API region. All are in one page, so `next` is null."""

    items: list[SellerDetail]
    next: None


class AddedSellers(BaseModel):
    items: list[AddedSeller]
    next: None


def _items(sellers: Iterable[ApiRecord]) -> str:
    return dumps({"items": [seller.as_dict() for seller in sellers], "next": None})


def _add(call: Call) -> str:
    new: NewSeller = call.body
    added = call.inbox.add_seller(
        new.seller_id,
        new.marketplaces,
        _reveal(new.refresh_token),
        code=_reveal(new.code),
        redirect_uri=new.redirect_uri,
        subscribe=new.subscribe,
        within=SUBSCRIBE_SECONDS,
    )
    return _items(added)


def _reveal(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


def _remove(call: Call) -> str:
    return _items(call.inbox.start_removal(call.path["seller_id"], call.query.marketplaces))


OPERATIONS = (
    Operation(
        id="listSellers",
        method="GET",
        path="/v1/sellers",
        summary="Every seller.",
        run=lambda call: _items(call.inbox.sellers()),
        answer=Sellers,
    ),
    Operation(
        id="getSeller",
        method="GET",
        path="/v1/sellers/{seller_id}",
        summary="One seller, in each of its regions.",
        run=lambda call: _items(call.inbox.sellers(call.path["seller_id"])),
        answer=Sellers,
    ),
    Operation(
        id="addSeller",
        method="POST",
        path="/v1/sellers",
        summary="Check a token, subscribe and begin the import. Repeat it to renew the token.",
        body=NewSeller,
        run=_add,
        answer=AddedSellers,
    ),
    Operation(
        id="pauseSeller",
        method="POST",
        path="/v1/sellers/{seller_id}/pause",
        summary="Stop reading. Notifications are still recorded, and their work waits.",
        run=lambda call: _items(call.inbox.pause_seller(call.path["seller_id"])),
        answer=Sellers,
    ),
    Operation(
        id="resumeSeller",
        method="POST",
        path="/v1/sellers/{seller_id}/resume",
        summary="End a pause, and cut short the wait after a fault.",
        run=lambda call: _items(call.inbox.resume_seller(call.path["seller_id"])),
        answer=Sellers,
    ),
    Operation(
        id="removeSeller",
        method="DELETE",
        path="/v1/sellers/{seller_id}",
        summary="Stop a seller now, and erase it in the background.",
        query=RemovalScope,
        run=_remove,
        answer=Sellers,
        status=HTTPStatus.ACCEPTED,
    ),
)
