"""The hops at Amazon: credentials, tokens, destinations and subscriptions."""

from functools import cached_property

from spapi_inbox.admin.deployment import Deployment
from spapi_inbox.admin.doctor.result import HopResult, broken, ok, some_of, unknown
from spapi_inbox.admin.listings.access import check_access
from spapi_inbox.admin.subscriptions.destinations import Destinations
from spapi_inbox.admin.subscriptions.live import EVERY_TYPE, read_subscriptions, undeployed
from spapi_inbox.amazon.errors import CallFailed, LaneFault
from spapi_inbox.domain.drift import SubscriptionState
from spapi_inbox.domain.lane import Fault, Lane
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings

RECONCILE = "Run `spapi-inbox subscriptions reconcile`."
NO_SELLER = unknown("No seller is registered.", "Run `spapi-inbox sellers add`.")


class AmazonHops:
    def __init__(self, deployment: Deployment, lanes: list[Lane]) -> None:
        self._services = deployment.services
        self._queue_arn = deployment.outputs["QueueArn"]
        self._lanes = lanes

    def settings(self, local: Settings | None) -> HopResult:
        if difference := undeployed(local, self._services):
            return broken(
                difference, "Run `cdk deploy`, then `spapi-inbox subscriptions reconcile`."
            )
        wanted = self._services.settings.desired_subscriptions()
        return ok(f"The deployed settings ask for {len(wanted)} types.")

    def credentials(self) -> HopResult:
        try:
            self._services.login().token()
            # An expired secret still gets a token. Only a call shows it.
            for region in self._regions:
                Destinations.read(self._services, region, self._queue_arn)
        except LaneFault as fault:
            if fault.fault is Fault.OUTAGE:
                raise
            return broken(str(fault), "Run `spapi-inbox credentials set`.")
        return ok("Amazon accepts the client id and secret.")

    def seller_tokens(self) -> HopResult:
        if not self._lanes:
            return NO_SELLER
        problems = zip(self._lanes, self._services.jobs.map(self._read, self._lanes), strict=True)
        failed = [(f"{lane.id}: {problem}", problem) for lane, problem in problems if problem]
        if refused := [text for text, problem in failed if _is_token_problem(problem)]:
            return broken(
                some_of(refused),
                "Have the seller authorise the application, with the Product Listing role, and "
                "give the new refresh token to `spapi-inbox sellers add`.",
            )
        if failed:
            return unknown(some_of([text for text, _ in failed]))
        return ok(f"Every lane's token reads its listings ({len(self._lanes)} checked).")

    def destinations(self) -> HopResult:
        if not self._lanes:
            return NO_SELLER
        settings = self._services.settings
        channels = {wanted.channel for wanted in settings.desired_subscriptions()}
        if not settings.partner_event_source:
            channels.discard("eventbridge")  # the partner source's own hop reports that
        missing = []
        for region in self._regions:
            known = Destinations.read(self._services, region, self._queue_arn)
            missing += [
                f"Amazon has no {channel} destination for this stack in {region}."
                for channel in sorted(channels)
                if known.ours(channel) is None
            ]
        if missing:
            return broken(some_of(missing), RECONCILE)
        return ok(f"Amazon has this stack's destinations in {', '.join(self._regions)}.")

    def subscriptions(self) -> HopResult:
        if not self._lanes:
            return NO_SELLER
        drifted = [
            (f"{each.lane.id} {comparison.finding}", comparison)
            for each in read_subscriptions(self._services, self._queue_arn, self._lanes)
            for comparison in each.comparisons
            if comparison.state.drifted
        ]
        if wrong := [text for text, comparison in drifted if comparison.type != EVERY_TYPE]:
            fix = RECONCILE
            if any(comparison.state is SubscriptionState.CONFLICT for _, comparison in drifted):
                fix += " It moves a conflicting subscription here only with --take-over."
            return broken(some_of(wrong), fix)
        if drifted:
            return unknown(some_of([text for text, _ in drifted]))
        return ok("Every lane has the subscriptions that the settings ask for.")

    @cached_property
    def _regions(self) -> list[str]:
        return sorted({lane.region for lane in self._lanes})

    def _read(self, lane: Lane) -> Problem | None:
        client, settings = self._services.amazon(lane), self._services.settings
        try:
            check_access(client, settings, lane.seller_id, lane.marketplace_ids[0])
        except Problem as problem:
            return problem
        return None


def _is_token_problem(problem: Problem) -> bool:
    if isinstance(problem, LaneFault):
        return problem.fault is Fault.TOKEN
    return isinstance(problem, CallFailed) and problem.permanent
