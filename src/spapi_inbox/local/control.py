"""What every control of the simulated Amazon is built on."""

from abc import abstractmethod
from typing import Annotated, Final

from pydantic import BaseModel, ConfigDict, Field

from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.simulator.accounts import Seller
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.clock import DAY
from spapi_inbox.runtime.errors import BadInput, NotFound

SELLER: Final = "A1SIMULATEDSELLER"  # the one that `local up` starts with

Sku = Annotated[str, Field(min_length=1, max_length=200)]
Units = Annotated[int, Field(ge=0, le=10**9)]
Text = Annotated[str, Field(min_length=1, max_length=2000)]


class Control(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, use_attribute_docstrings=True
    )

    def run(self, amazon: Simulator) -> Json:
        with amazon.withholding():
            return self.apply(amazon)

    @abstractmethod
    def apply(self, amazon: Simulator) -> Json:
        """Change the simulator, and return the answer."""


class SellerControl(Control):
    seller_id: Text = SELLER
    """The seller."""

    def seller(self, amazon: Simulator) -> Seller:
        if (seller := amazon.accounts.sellers.get(self.seller_id)) is None:
            raise NotFound(f"The local Amazon has no seller {self.seller_id}. See add-seller.")
        return seller


class Change(SellerControl):
    """A change in one marketplace, which Amazon announces to each live subscription."""

    marketplace: Text | None = None
    """A country code or id. Default: the seller's first."""
    notify: bool = True
    """Whether Amazon sends its notifications."""
    delay: float = Field(default=0, ge=0, le=DAY)
    """Seconds by which the notifications are late."""

    def run(self, amazon: Simulator) -> Json:
        if self.delay and not self.notify:
            raise BadInput("delay: has no meaning when no notification is sent.")
        with amazon.withholding() as messages:
            answer = self.apply(amazon)
        sent = messages if self.notify else []
        amazon.send(sent, delay=self.delay)
        return answer | {"notifications": list(map(_type_of, sent))}

    def where(self, amazon: Simulator) -> tuple[str, str]:
        """The seller id and the marketplace id."""
        ids = self.seller(amazon).marketplace_ids
        marketplace = find_marketplace(self.marketplace or ids[0])
        if marketplace.id not in ids:
            raise NotFound(f"{self.seller_id} does not sell in {marketplace.country}.")
        return self.seller_id, marketplace.id


def _type_of(message: Json) -> str:
    """A notification's type, on either channel and in either of Amazon's spellings."""
    notification = message.get("detail", message)
    return str(notification.get("NotificationType") or notification["notificationType"])
