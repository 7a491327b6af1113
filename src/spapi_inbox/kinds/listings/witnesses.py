"""Witnesses: other listings whose answers show whether Amazon is answering truly."""

from collections.abc import Collection
from itertools import cycle, islice

from spapi_inbox.amazon.errors import CallFailed
from spapi_inbox.domain.record import Item, Record, State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.api import ListingsApi
from spapi_inbox.kinds.listings.doubt import lost_datasets, worse_than_copy
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile.context import LaneContext

WITNESSES = 3  # reads that make one piece of evidence; a lone witness is read that many times
ROWS_SCANNED = 200
COPIES_FETCHED = 20


def support(context: LaneContext, copy: Record, item: Item) -> bool:
    """Whether Amazon keeps giving `item` for `copy`, between full answers for other listings.

    The reads alternate, so a fault that strikes at random is unlikely to fit them all.
    """
    api = ListingsApi.of(context)
    datasets, digest = api.view.datasets, api.view.digest

    def read(key: WorkKey) -> Item:
        return api.get(key.marketplace_id, key.name) or {}

    def agrees(witness: Record) -> bool:
        answer = read(witness.key)
        if not answer or worse_than_copy(answer, witness.item, datasets):
            return False
        return digest(read(copy.key)) == digest(item)

    witnesses = _choose(context, copy.key, lost_datasets(item, copy.item, datasets))
    try:
        return bool(witnesses) and all(map(agrees, islice(cycle(witnesses), WITNESSES)))
    except CallFailed:
        return False


def _choose(context: LaneContext, doubted: WorkKey, datasets: Collection[str]) -> list[Record]:
    """Copies of listings in the same marketplace that have `datasets` and are not in doubt."""
    works = context.store.work.scan(
        LISTING, doubted.lane, doubted.marketplace_id, page=ROWS_SCANNED
    )
    candidates = (
        work.key
        for work in islice(works, ROWS_SCANNED)
        if work.state is State.PRESENT and not work.doubted_at and work.key != doubted
    )
    copies = context.store.records.get(islice(candidates, COPIES_FETCHED)).values()
    return [copy for copy in copies if all(map(copy.item.get, datasets))]
