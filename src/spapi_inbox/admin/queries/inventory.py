"""FBA stock as queries see it: its filters and its columns."""

from collections.abc import Mapping
from typing import Any

from spapi_inbox.admin.queries.spec import Filter, Form, Join, QuerySpec
from spapi_inbox.domain.record import State
from spapi_inbox.domain.search import fold
from spapi_inbox.events.model import Model
from spapi_inbox.kinds.inventory.kind import INVENTORY
from spapi_inbox.kinds.inventory.summary import Figures
from spapi_inbox.kinds.inventory.work import StockWork


class FbaStock(Model):
    """A listing's FBA stock. Null if it has none, or if inventory is not kept."""

    fba_fulfillable: int | None
    fba_inbound: int | None
    fba_reserved: int | None
    fba_unfulfillable: int | None


def _fba_stock(work: StockWork | None) -> dict[str, int | None]:
    if work and work.figures and work.state is State.PRESENT:
        return dict(zip(FbaStock.model_fields, Figures.parse(work.figures), strict=True))
    return dict.fromkeys(FbaStock.model_fields)


FBA_STOCK = Join(INVENTORY, FbaStock, _fba_stock)


def _none_left(fulfillable: int | None) -> bool:
    return fulfillable is not None and fulfillable <= 0


def _out_of_stock(work: StockWork, _: bool) -> bool:
    return bool(work.figures and _none_left(Figures.parse(work.figures).fulfillable))


def _change_words(change: Mapping[str, Any]) -> str | None:
    before, after = change["before"] or {}, change["after"]
    changed = (name for name in before if before[name] != after[name])
    return ", ".join(f"{name} {before[name]} -> {after[name]}" for name in changed) or None


INVENTORY_QUERIES = QuerySpec(
    kind=INVENTORY,
    label="SKU",
    example="LAMP-01",
    if_absent="FBA stock is kept only with fba_inventory = true.",
    searched=("sku", "asin", "fnsku", "title"),
    own_filters=(
        Filter(
            "asin",
            "Only this ASIN.",
            test=lambda stock, asins: stock.asin in asins,
            clean=lambda asin: asin.strip().upper(),
            searched=fold,
            metavar="ASIN",
        ),
        Filter(
            "out_of_stock",
            "With no fulfillable units. Leaves out an unknown figure.",
            Form.FLAG,
            test=lambda stock, _: _none_left(stock.fulfillable),
            hint=_out_of_stock,
        ),
    ),
    table_columns=("seller_id", "marketplace", "sku", "asin", "state", *Figures._fields, "read_at"),
    change_words=_change_words,
)
