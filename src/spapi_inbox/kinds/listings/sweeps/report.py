"""A full sweep's last part: the all-listings report, which names listings that search omits."""

from dataclasses import replace

from spapi_inbox.amazon.documents import UNFINISHED, DocumentsApi, Unreadable
from spapi_inbox.domain.record import State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings import listing
from spapi_inbox.kinds.listings.sweeps.checkpoint import Phase, Sweep
from spapi_inbox.kinds.listings.sweeps.differences import single_read_pending
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.runtime.clock import HOUR, MINUTE

TIMEOUT = 6 * HOUR
SHORTEST_POLL, LONGEST_POLL = 2, 5 * MINUTE
MARKS_PER_STEP = 200


class ListingsReport:
    """Each method takes one step and returns the sweep as it then stands."""

    def __init__(self, context: LaneContext, marketplace_id: str) -> None:
        self._context = context
        self._marketplace_id = marketplace_id
        self._name = (context.lane.id, "report", marketplace_id)

    def request(self, sweep: Sweep) -> Sweep:
        report_id = DocumentsApi(self._context.client).request_listings_report(self._marketplace_id)
        return replace(sweep, report_id=report_id)

    def poll(self, sweep: Sweep) -> tuple[Sweep, float]:
        """Also returns how long to wait before the next step."""
        if sweep.report_id is None:
            return self.request(sweep), 0
        documents = DocumentsApi(self._context.client)
        report = documents.report(sweep.report_id)
        status, document_id = report["processingStatus"], report.get("reportDocumentId")
        waited = self._context.now() - (sweep.started_at or 0)
        if status in UNFINISHED and waited < TIMEOUT:
            return sweep, min(max(waited, SHORTEST_POLL), LONGEST_POLL)
        if status == "CANCELLED":  # Amazon's word for a report with no rows
            return replace(sweep, phase=Phase.IDLE), 0
        if not document_id:
            raise Unreadable(f"The listings report has status {status} and no document")
        if status != "DONE":
            reason = documents.report_failure(str(document_id))
            raise Unreadable(f"The listings report has status {status}: {reason}")
        return self._store(sweep, documents.report_skus(str(document_id))), 0

    def read(self, sweep: Sweep) -> tuple[Sweep, list[WorkKey]]:
        """Also returns the next unknown SKUs. The report is hours old, so they are only hints."""
        results = self._context.store.results
        if sweep.report_size is None:  # format 1 stored the report in one row
            return self._store(sweep, results.get(*self._name) or []), []
        offset, unknown = sweep.report_offset, []
        skus = results.skus_from(*self._name, offset)
        for start in range(0, len(skus), MARKS_PER_STEP):
            batch = skus[start : start + MARKS_PER_STEP]
            offset += len(batch)
            unknown += self._unknown(batch)
            if len(unknown) >= MARKS_PER_STEP:
                break
        phase = Phase.READ_REPORT if skus and offset < sweep.report_size else Phase.IDLE
        return replace(sweep, report_offset=offset, phase=phase), unknown

    def _store(self, sweep: Sweep, skus: list[str]) -> Sweep:
        self._context.store.results.save_skus(*self._name, skus, self._context.now())
        return replace(
            sweep, phase=Phase.READ_REPORT if skus else Phase.IDLE, report_size=len(skus)
        )

    def _unknown(self, skus: list[str]) -> list[WorkKey]:
        keys = [
            WorkKey(self._context.lane.id, LISTING, self._marketplace_id, sku)
            for sku in filter(listing.is_sku, skus)
        ]
        works = self._context.store.work.tickets_of(LISTING, keys).values()
        known = {
            w.key for w in works if w.state not in (None, State.DELETED) or single_read_pending(w)
        }
        return [key for key in keys if key not in known]
