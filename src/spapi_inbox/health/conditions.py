"""When each rule is broken, and the words for it. A condition that yields nothing is healthy."""

from collections.abc import Iterator
from typing import NamedTuple

from spapi_inbox.domain.lane import Fault, Lane, Status, seller_of
from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.health.facts import MOST_COUNTED, Facts, Trouble, is_running, scope_digest
from spapi_inbox.kinds.listings.work import ASIN, FEED, FULL_SWEEP, MISSING, RECENT_SWEEP
from spapi_inbox.kinds.registry import AUDIT
from spapi_inbox.runtime.clock import DAY, HOUR, MINUTE, iso, parse_time
from spapi_inbox.store.holds import FOREIGN, MAX_SAMPLES, OTHER_MARKETPLACE, REMOVED
from spapi_inbox.store.notices import SECRET

HEARTBEAT_LIMIT = 10 * MINUTE
BACKLOG_LIMIT = 10 * MINUTE
SILENCE_LIMIT = 30 * MINUTE  # Amazon's notifications can come 20 minutes after the change
PUBLISHER_LIMIT = 10 * MINUTE
LAG_SHOWN_FOR = 5 * MINUTE  # longer than Lambda waits between two tries of a batch
LOSS_SHOWN_FOR = 7 * DAY
SECRET_WARNING = 30 * DAY
MOST_NAMED = 5  # lanes, for each rule
# Where to look when the work in trouble is not a listing's.
FOR_A_TASK = {
    ASIN: "inbox list",
    FEED: "inbox list --type FEED_PROCESSING_FINISHED",
    FULL_SWEEP: "sweep status",
    RECENT_SWEEP: "sweep status",
    MISSING: "listings list --state missing",
    AUDIT: "subscriptions status",
}
HARMLESS_HOLDS = {
    FOREIGN: "another application",
    OTHER_MARKETPLACE: "marketplaces that are not registered",
    REMOVED: "sellers that were removed",
}


class Finding(NamedTuple):
    text: str
    command: str | None = None  # when it is not the rule's usual one


Findings = Iterator[Finding]


def unconfigured(facts: Facts) -> Findings:
    if not facts.lanes:
        yield Finding("This deployment is unconfigured: no seller is registered.")


def starting(facts: Facts) -> Findings:
    if facts.survey is None and facts.lanes and not any(heartbeat(facts)):
        yield Finding("This deployment is starting: the schedule has not run yet.")
    elif facts.survey and facts.lanes and facts.survey.scope != scope_digest(facts.lanes.values()):
        yield Finding("The sellers or their marketplaces have changed since the last survey.")


def importing(facts: Facts) -> Findings:
    yield from _of_running_lanes(facts, facts.survey.imports if facts.survey else {})


def unsubscribed(facts: Facts) -> Findings:
    yield from _of_lanes(facts, facts.survey.unsubscribed if facts.survey else {})


def heartbeat(facts: Facts) -> Findings:
    if facts.survey:
        if (age := facts.now - facts.survey.at) > HEARTBEAT_LIMIT:
            yield Finding(f"The schedule last reported {duration(age)} ago.")
    elif any(facts.now - lane.added_at > HEARTBEAT_LIMIT for lane in facts.lanes.values()):
        yield Finding("The schedule has left no heartbeat.")


def dead_letters(facts: Facts) -> Findings:
    for name, depth in (("DLQ", facts.queues.dlq), ("partner rule's DLQ", facts.queues.rule_dlq)):
        if depth:
            yield Finding(f"Messages in the {name}: {depth:,}.")


def failed_work(facts: Facts) -> Findings:
    yield from _in_trouble("Reads that have failed every attempt", facts.failed)


def unpublished(facts: Facts) -> Findings:
    if facts.unpublished:
        yield Finding(f"Batches of events that were not published: {_counted(facts.unpublished)}.")
    survey, publisher = facts.survey, facts.publisher
    if survey and survey.canary_waiting_since:
        waited = survey.at - max(survey.canary_waiting_since, publisher.acknowledged)
        if waited > PUBLISHER_LIMIT:
            text = f"The publisher is stopped or stuck, and is {duration(waited)} behind."
            yield Finding(f"{text} Events are lost after 24 hours.", "doctor")
    if facts.now - publisher.lagged_at < LAG_SHOWN_FOR:
        yield Finding("The publisher is over 10 minutes behind on a shard of the stream.", "doctor")


def lost_events(facts: Facts) -> Findings:
    lost_at = facts.survey.events_lost_at if facts.survey else None
    if lost_at and facts.now - lost_at < LOSS_SHOWN_FOR:
        yield Finding(
            "The publisher was stopped for over 24 hours. Events from then until "
            f"{iso(lost_at - DAY)[:16]}Z are lost for good, so consumers must load the copy again."
        )


def credentials(facts: Facts) -> Findings:
    for lane in facts.lanes.values():
        if lane.status is Status.ACTIVE and lane.fault is Fault.APPLICATION:
            yield Finding(f"The application's credentials don't work. {lane.fault_detail}")
            return


def backlog(facts: Facts) -> Findings:
    if survey := facts.survey:
        yield from _of_running_lanes(facts, survey.slow_lanes)
        stuck_for = survey.at - (survey.queue_stuck_since or survey.at)
        if stuck_for > BACKLOG_LIMIT and (depth := facts.queues.waiting + facts.queues.in_flight):
            text = f"Ingest has been behind for {duration(stuck_for)}. In the queue: {depth:,}."
            yield Finding(text, "doctor")


def retries(facts: Facts) -> Findings:
    yield from _in_trouble("Reads that failed and wait for a retry", facts.retrying)


def holds(facts: Facts) -> Findings:
    if facts.holds.count:
        yield Finding(f"Notifications on hold: {_counted(facts.holds.count)}.")


def paused_lane(facts: Facts) -> Findings:
    for lane in facts.lanes.values():
        if lane.status is Status.PAUSED:
            yield Finding(f"{lane.id}: paused by an operator.", f"sellers resume {lane.seller_id}")
        elif lane.fault not in (None, Fault.APPLICATION):
            yield Finding(f"{lane.id}: paused ({lane.fault}). {lane.fault_detail}", _remedy(lane))
        if closed := [id for id in lane.marketplace_ids if id in lane.closed_marketplace_ids]:
            names = ",".join(MARKETPLACES[id].country for id in closed)
            yield Finding(
                f"{lane.id}: Amazon refuses every read in {names} and answers for the seller's "
                "other marketplaces. The seller has probably stopped selling there.",
                f"sellers remove {lane.seller_id} --marketplaces {names}",
            )


def deletions(facts: Facts) -> Findings:
    for id, text in facts.survey.deletion_waves.items() if facts.survey else ():
        if id in facts.lanes and not just_confirmed(facts.lanes[id], facts.now):
            yield Finding(f"{id}: {text}", f"listings confirm-deleted --seller {seller_of(id)}")


def overdue_sweep(facts: Facts) -> Findings:
    yield from _of_running_lanes(facts, facts.survey.late_sweeps if facts.survey else {})


def subscription_drift(facts: Facts) -> Findings:
    yield from _of_lanes(
        facts, {id: " ".join(map(str, found)) for id, found in facts.drift.items()}
    )


def silence(facts: Facts) -> Findings:
    survey = facts.survey
    if survey and survey.first_missed_at and survey.at - survey.first_missed_at > SILENCE_LIMIT:
        yield Finding(
            f"A sweep found changes {duration(facts.now - survey.first_missed_at)} ago that Amazon "
            "should have announced, and no notification about a listing has come since."
        )


def account(facts: Facts) -> Findings:
    for subject, notice in facts.notices.items():
        removed = "/" in subject and subject not in facts.lanes
        if subject != SECRET and notice.value != "NORMAL" and not removed:
            yield Finding(f"{subject}: Amazon says that the account is {notice.value}.")


def secret(facts: Facts) -> Findings:
    if facts.holds.has_secret:
        yield Finding("Amazon sent a new client secret, which was not kept. The old one ends soon.")
    if notice := facts.notices.get(SECRET):
        expires_at = parse_time(notice.value)
        if expires_at is None:
            yield Finding("The application's client secret expires soon.")
        elif expires_at - facts.now < SECRET_WARNING:
            yield Finding(f"The application's client secret is valid until {iso(expires_at)[:10]}.")


def hints(facts: Facts) -> Iterator[str]:
    for cause, count in facts.holds.harmless.items():
        if count:
            yield (
                f"Notifications for {HARMLESS_HOLDS[cause]} were set aside: "
                f"{_counted(count, MAX_SAMPLES)}. See `spapi-inbox holds list --cause {cause}`."
            )


def just_confirmed(lane: Lane, now: float) -> bool:
    """A confirmed wave stays missing until each listing has been read again, five a second."""
    return now - lane.deletions_confirmed_at < HOUR


def duration(seconds: float) -> str:
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds // unit:.0f} {name}"
    return f"{max(seconds, 0):.0f} s"


def _in_trouble(heading: str, trouble: Trouble) -> Findings:
    if work := trouble.example:
        lane, kind, marketplace_id, name = work.key
        what = " ".join(filter(None, (lane, marketplace_id, kind, name)))
        text = f"{heading}: {_counted(trouble.count)}. The first is {what}: {work.error}"
        yield Finding(text, FOR_A_TASK.get(kind))


def _of_lanes(facts: Facts, troubles: dict[str, str]) -> Findings:
    return (Finding(f"{id}: {text}") for id, text in troubles.items() if id in facts.lanes)


def _of_running_lanes(facts: Facts, troubles: dict[str, str]) -> Findings:
    """A paused lane has a rule of its own. Its waiting work is news again as soon as it resumes."""
    running = {id for id, lane in facts.lanes.items() if is_running(lane)}
    return _of_lanes(facts, {id: text for id, text in troubles.items() if id in running})


def _remedy(lane: Lane) -> str:
    if lane.fault is Fault.TOKEN:
        return f"sellers add {lane.seller_id} --marketplaces {','.join(lane.marketplace_ids)}"
    return "doctor"


def _counted(count: int, most: int = MOST_COUNTED) -> str:
    return f"{count:,} or more" if count >= most else f"{count:,}"
