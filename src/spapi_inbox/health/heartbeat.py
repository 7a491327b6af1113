"""The schedule's report: the survey goes to the table, the gauges and the verdict to CloudWatch."""

from dataclasses import replace

from spapi_inbox.domain.lane import Lane
from spapi_inbox.health.readings import gather
from spapi_inbox.health.report import Gauges
from spapi_inbox.health.rules import as_bits, judge
from spapi_inbox.health.sources import Sources
from spapi_inbox.health.survey import take_survey
from spapi_inbox.reconcile.wakeups import DueWork
from spapi_inbox.runtime.telemetry import Meter, Metric


def beat(sources: Sources, lanes: list[Lane], due: DueWork, meter: Meter) -> None:
    """If anything here fails there is no heartbeat, which is itself an alarm."""
    surveys, queues = sources.store.surveys, sources.count_queues()
    survey = take_survey(sources, lanes, due, queues, surveys.latest())
    readings = gather(sources, sources.clock.now(), survey, lanes, queues, survey.unpublished)
    gauges = Gauges.of(readings)
    samples = {
        Metric.HEARTBEAT: as_bits(judge(readings)),
        Metric.DIRTY: gauges.dirty,
        Metric.OLDEST_DIRTY_AGE: gauges.oldest_dirty_age,
        Metric.SWEEP_AGE: gauges.sweep_age,
        Metric.HOLDS: gauges.holds,
        Metric.FAILED_WORK: gauges.failed_work,
        Metric.PAUSED_LANES: gauges.paused_lanes,
    }
    surveys.put(replace(survey, dirty_retrying=gauges.dirty - survey.dirty))
    for metric, value in samples.items():
        meter.sample(metric, value)
    sources.store.holds.migrate(readings.holds.kept, readings.now, sources.pool)
