"""Whether Amazon shows each kind of record that is switched on besides the essential one."""

from contextlib import suppress
from dataclasses import replace

from spapi_inbox.admin.doctor.amazon_hops import NO_SELLER
from spapi_inbox.admin.doctor.result import HopResult, broken, ok, some_of, unknown
from spapi_inbox.amazon.errors import CallFailed, Throttled
from spapi_inbox.domain.lane import Lane
from spapi_inbox.domain.marketplaces import country_of
from spapi_inbox.domain.sweeps import scopes
from spapi_inbox.reconcile.context import LaneContext
from spapi_inbox.reconcile.diagnosis import REFUSALS, refusal
from spapi_inbox.wiring.reconcile import lane_contexts
from spapi_inbox.wiring.services import Services


def roles(services: Services, lanes: list[Lane]) -> HopResult:
    if not lanes:
        return NO_SELLER
    contexts = [
        context
        for lane in lanes
        # Without the lane's pace, whose backoff would keep the call from being made.
        for context in lane_contexts(services, replace(lane, pace="{}"))
        if not context.kind.essential
    ]
    failures = [each for some in services.jobs.map(_probe, contexts) for each in some]
    if refused := [text for text, is_refusal in failures if is_refusal]:
        return broken(
            some_of(refused),
            "Add the role to the application, have the seller authorise it again, and give the "
            "new refresh token to `spapi-inbox sellers add`. Or switch that kind off.",
        )
    if failures:
        return unknown(some_of([text for text, _ in failures]))
    names = dict.fromkeys(context.kind.flat.plural for context in contexts)
    return ok(f"Every lane's token reads its {', '.join(names)}.")


def _probe(context: LaneContext) -> list[tuple[str, bool]]:
    """What failed, and whether Amazon refused it."""
    kind, lane, failures = context.kind, context.lane, []
    for id in scopes(lane, kind.record):
        if id in lane.closed_marketplace_ids:
            continue
        try:
            with suppress(Throttled):  # Amazon throttles only authorised callers.
                kind.probe(context, id)
        except CallFailed as failure:
            refused = failure.status in REFUSALS
            reason = refusal(kind, failure.status or 0) if refused else str(failure)
            failures.append((f"{lane.id}, {country_of(id)}: {reason}", refused))
    return failures
