"""When one answer from Amazon is not enough to replace the copy of a SKU's stock."""

from enum import Enum

from spapi_inbox.domain.record import Item
from spapi_inbox.kinds.inventory import summary
from spapi_inbox.kinds.inventory.summary import Figures
from spapi_inbox.kinds.inventory.work import StockWork
from spapi_inbox.runtime.clock import DAY, MINUTE


class Doubt(Enum):
    """What is wrong with an answer, and for how long Amazon must repeat it to be believed."""

    UNDATED = "has no newer date", 5
    CONTRADICTS = "undoes a notified change", 5 * MINUTE
    ABSENT = "leaves the SKU out", 10 * MINUTE
    OLDER = "is older than the copy", DAY
    INCOMPLETE = "lacks figures", DAY

    def __init__(self, words: str, wait: float) -> None:
        self.words = words
        self.wait = wait


def doubt_about(work: StockWork, item: Item) -> Doubt | None:
    """The doubt about an answer that differs from the copy, if there is one."""
    if work.figures is None:
        return None
    copy, answer = Figures.parse(work.figures), summary.figures(item)
    if answer.lacks_any_of(copy):
        return Doubt.INCOMPLETE
    if is_older(work, item):
        return Doubt.OLDER
    if work.updated_at and (summary.updated_at(item) or 0) > work.updated_at:
        return None
    for claim in work.claims:
        claimed = Figures.parse(claim.value)
        announced, in_copy = answer.bears_out(claimed), copy.bears_out(claimed)
        if in_copy and not announced:
            return Doubt.CONTRADICTS
        if announced and not in_copy and claim.at >= (work.changed_at or 0):
            return None
    return Doubt.UNDATED


def is_older(work: StockWork, item: Item) -> bool:
    updated_at = summary.updated_at(item)
    return bool(updated_at and work.updated_at and updated_at < work.updated_at)


def contradicted(work: StockWork, item: Item | None) -> bool:
    """Whether a read is behind the newest notification. `item` is None if the SKU was absent."""
    claims = (Figures.parse(claim.value) for claim in work.claims)
    if item is None:  # a snapshot also covers marketplaces that have never had the SKU
        return any(any(claim) for claim in claims)
    return not all(map(summary.figures(item).bears_out, claims))


def doubted_since(work: StockWork, doubt: Doubt, digest: str, now: float) -> float:
    """Since when Amazon has given this answer, or any undated one."""
    goes_on = digest == work.doubted_digest or doubt is Doubt.UNDATED
    return work.doubted_at if work.doubted_at and goes_on else now


def is_confirmed(work: StockWork, doubt: Doubt, digest: str, now: float) -> bool:
    """Undated stock that sells all the time never repeats, so after a minute any answer will do."""
    age = now - doubted_since(work, doubt, digest, now)
    return age >= (doubt.wait if digest == work.doubted_digest else max(doubt.wait, MINUTE))
