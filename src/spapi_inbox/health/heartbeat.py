"""The schedule's report: the survey goes to the table, the gauges and the verdict to CloudWatch."""

from dataclasses import replace

from spapi_inbox.domain.lane import Lane
from spapi_inbox.health.facts import count_queues, gather
from spapi_inbox.health.report import Gauges
from spapi_inbox.health.rules import as_bits, judge
from spapi_inbox.health.survey import DueWork, take_survey
from spapi_inbox.runtime.telemetry import Metric
from spapi_inbox.store.status import Surveys
from spapi_inbox.wiring.services import Services


def beat(services: Services, lanes: list[Lane], due: DueWork) -> None:
    """If anything here fails there is no heartbeat, which is itself an alarm."""
    surveys, queues = Surveys(services.store.table), count_queues(services)
    survey = take_survey(services, lanes, due, queues, surveys.latest())
    facts = gather(services, survey, lanes, queues, survey.unpublished)
    gauges = Gauges.of(facts)
    samples = {
        Metric.HEARTBEAT: as_bits(judge(facts)),
        Metric.DIRTY: gauges.dirty,
        Metric.OLDEST_DIRTY_AGE: gauges.oldest_dirty_age,
        Metric.SWEEP_AGE: gauges.sweep_age,
        Metric.HOLDS: gauges.holds,
        Metric.FAILED_WORK: gauges.failed_work,
        Metric.PAUSED_LANES: gauges.paused_lanes,
    }
    surveys.put(replace(survey, dirty_retrying=gauges.dirty - survey.dirty))
    for metric, value in samples.items():
        services.meter.sample(metric, value)
    list(
        services.pool.map(
            services.store.table.write, services.store.holds.sort_old(facts.holds.kept, facts.now)
        )
    )
