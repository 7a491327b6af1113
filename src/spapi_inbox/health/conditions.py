"""When each rule is broken, and the words for it. A condition that yields nothing is healthy."""

from collections.abc import Iterator
from typing import NamedTuple

from spapi_inbox.domain.lane import Fault, Lane, Status, seller_of
from spapi_inbox.domain.marketplaces import MARKETPLACES, country_of
from spapi_inbox.health.readings import MOST_COUNTED, Readings, Trouble, is_running, scope_digest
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
REAUTHORISATION_WARNING = 30 * DAY
MOST_NAMED = 5  # lanes, for each rule
# The command to suggest when the failing work is a task.
COMMAND_BY_TASK = {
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


def unconfigured(readings: Readings) -> Findings:
    if not readings.lanes:
        yield Finding("This deployment is unconfigured: no seller is registered.")


def starting(readings: Readings) -> Findings:
    if readings.survey is None and readings.lanes and not any(heartbeat(readings)):
        yield Finding("This deployment is starting: the schedule has not run yet.")
    elif (
        readings.survey
        and readings.lanes
        and readings.survey.scope != scope_digest(readings.lanes.values())
    ):
        yield Finding("The sellers or their marketplaces have changed since the last survey.")


def importing(readings: Readings) -> Findings:
    yield from _of_running_lanes(readings, readings.survey.imports if readings.survey else {})


def unsubscribed(readings: Readings) -> Findings:
    yield from _of_lanes(readings, readings.survey.unsubscribed if readings.survey else {})


def heartbeat(readings: Readings) -> Findings:
    if readings.survey:
        if (age := readings.now - readings.survey.at) > HEARTBEAT_LIMIT:
            yield Finding(f"The schedule last reported {duration(age)} ago.")
    elif any(readings.now - lane.added_at > HEARTBEAT_LIMIT for lane in readings.lanes.values()):
        yield Finding("The schedule has left no heartbeat.")


def dead_letters(readings: Readings) -> Findings:
    for name, depth in (
        ("DLQ", readings.queues.dlq),
        ("partner rule's DLQ", readings.queues.rule_dlq),
        ("consumer queue's DLQs (see docs/events.md)", readings.queues.consumer_dlqs),
    ):
        if depth:
            yield Finding(f"Messages in the {name}: {depth:,}.")


def failed_work(readings: Readings) -> Findings:
    yield from _in_trouble("Reads that have failed every attempt", readings.failed)


def unpublished(readings: Readings) -> Findings:
    if readings.unpublished:
        yield Finding(
            f"Batches of events that were not published: {_counted(readings.unpublished)}."
        )
    publisher = readings.publisher
    if (waited := publisher.canary_wait(readings.survey)) > PUBLISHER_LIMIT:
        text = f"The publisher is stopped or stuck, and is {duration(waited)} behind."
        yield Finding(f"{text} Events are lost after 24 hours.", "doctor")
    if readings.now - publisher.lagged_at < LAG_SHOWN_FOR:
        yield Finding("The publisher is over 10 minutes behind on a shard of the stream.", "doctor")


def lost_events(readings: Readings) -> Findings:
    lost_at = readings.survey.events_lost_at if readings.survey else None
    if lost_at and readings.now - lost_at < LOSS_SHOWN_FOR:
        yield Finding(
            "The publisher was stopped for over 24 hours. Events from then until "
            f"{iso(lost_at - DAY)[:16]}Z are lost for good, so consumers must load the copy again."
        )


def credentials(readings: Readings) -> Findings:
    for lane in readings.lanes.values():
        if lane.status is Status.ACTIVE and lane.fault is Fault.APPLICATION:
            yield Finding(f"The application's credentials don't work. {lane.fault_detail}")
            return


def backlog(readings: Readings) -> Findings:
    if survey := readings.survey:
        yield from _of_running_lanes(readings, survey.slow_lanes)
        stuck_for = survey.at - (survey.queue_stuck_since or survey.at)
        if stuck_for > BACKLOG_LIMIT and (
            depth := readings.queues.waiting + readings.queues.in_flight
        ):
            text = f"Ingest has been behind for {duration(stuck_for)}. In the queue: {depth:,}."
            yield Finding(text, "doctor")


def retries(readings: Readings) -> Findings:
    yield from _in_trouble("Reads that failed and wait for a retry", readings.retrying)


def holds(readings: Readings) -> Findings:
    if readings.holds.count:
        yield Finding(f"Notifications on hold: {_counted(readings.holds.count)}.")


def paused_lane(readings: Readings) -> Findings:
    for lane in readings.lanes.values():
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
        yield from _paused_kinds(readings, lane)


def _paused_kinds(readings: Readings, lane: Lane) -> Findings:
    for kind in readings.kinds:
        name = kind.flat.plural
        if pause := lane.paused_kinds.get(kind.record):
            yield Finding(
                f"{lane.id}: reads of {name} are paused ({pause[0]}). {pause[1]}", "doctor"
            )
        if closed := [id for id in kind.closed_in(lane) if id not in lane.closed_marketplace_ids]:
            yield Finding(
                f"{lane.id}: Amazon refuses to show {name} in {','.join(map(country_of, closed))}. "
                f"Check that the seller has any there, and that the {kind.role} role covers it.",
                "doctor",
            )


def deletions(readings: Readings) -> Findings:
    for id, text in readings.survey.deletion_waves.items() if readings.survey else ():
        if (
            id in readings.lanes
            and readings.survey
            and readings.survey.at > readings.lanes[id].deletions_confirmed_at
        ):
            yield Finding(f"{id}: {text}", f"listings confirm-deleted --seller {seller_of(id)}")


def overdue_sweep(readings: Readings) -> Findings:
    yield from _of_running_lanes(readings, readings.survey.late_sweeps if readings.survey else {})


def subscription_drift(readings: Readings) -> Findings:
    yield from _of_lanes(
        readings, {id: " ".join(map(str, found)) for id, found in readings.drift.items()}
    )


def silence(readings: Readings) -> Findings:
    survey = readings.survey
    if survey and survey.first_missed_at and survey.at - survey.first_missed_at > SILENCE_LIMIT:
        age = duration(readings.now - survey.first_missed_at)
        yield Finding(
            f"A sweep found changes {age} ago that Amazon "
            "should have announced, and no notification about a listing has come since."
        )


def account(readings: Readings) -> Findings:
    for subject, notice in readings.notices.items():
        removed = "/" in subject and subject not in readings.lanes
        if subject != SECRET and notice.value != "NORMAL" and not removed:
            yield Finding(f"{subject}: Amazon says that the account is {notice.value}.")


def secret(readings: Readings) -> Findings:
    if readings.holds.has_secret:
        yield Finding("Amazon sent a new client secret, which was not kept. The old one ends soon.")
    if notice := readings.notices.get(SECRET):
        expires_at = parse_time(notice.value)
        if expires_at is None:
            yield Finding("The application's client secret expires soon.")
        elif expires_at - readings.now < SECRET_WARNING:
            yield Finding(f"The application's client secret is valid until {iso(expires_at)[:10]}.")


def reauthorisation(readings: Readings) -> Findings:
    """The soonest first. A lane whose token Amazon already refuses has its own finding."""
    deadlines = sorted(
        (due, lane.id)
        for lane in readings.lanes.values()
        if (due := lane.reauthorise_by(public=readings.public_application))
        and due - readings.now <= REAUTHORISATION_WARNING
        and lane.fault is not Fault.TOKEN
    )
    for due, id in deadlines:
        yield Finding(
            f"{id}: its yearly authorisation {'ends' if due > readings.now else 'ran out'} on "
            f"{iso(due)[:10]}. Have the seller authorise the application again, then add it again.",
            _add_again(readings.lanes[id]),
        )


def removing(readings: Readings) -> Findings:
    yield from _of_removals(readings, stuck=False)


def stuck_removal(readings: Readings) -> Findings:
    yield from _of_removals(readings, stuck=True)


def hints(readings: Readings) -> Iterator[str]:
    for cause, count in readings.holds.harmless.items():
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
        yield Finding(text, COMMAND_BY_TASK.get(kind))


def _of_lanes(readings: Readings, troubles: dict[str, str]) -> Findings:
    return (Finding(f"{id}: {text}") for id, text in troubles.items() if id in readings.lanes)


def _of_running_lanes(readings: Readings, troubles: dict[str, str]) -> Findings:
    """Skip paused lanes, which have a rule of their own."""
    running = {id for id, lane in readings.lanes.items() if is_running(lane)}
    return _of_lanes(readings, {id: text for id, text in troubles.items() if id in running})


def _of_removals(readings: Readings, *, stuck: bool) -> Findings:
    for removal in readings.removals:
        if removal.is_stuck(readings.now) is stuck:
            yield Finding(removal.describe(readings.now), removal.command if stuck else None)


def _remedy(lane: Lane) -> str:
    return _add_again(lane) if lane.fault is Fault.TOKEN else "doctor"


def _add_again(lane: Lane) -> str:
    return f"sellers add {lane.seller_id} --marketplaces {','.join(lane.marketplace_ids)}"


def _counted(count: int, most: int = MOST_COUNTED) -> str:
    return f"{count:,} or more" if count >= most else f"{count:,}"
