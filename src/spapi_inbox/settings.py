"""Deploy-time settings, as written in `spapi-inbox.toml`."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    application_ids: tuple[str, ...] = Field(min_length=1)
    stack_name: str = "spapi-inbox"
    partner_event_source: str | None = None
    existing_partner_bus: bool = False
    existing_queue_arn: str | None = None
    partner_rule_pattern: dict[str, object] | None = None
    alarm_email: str | None = None
    alarm_topic_arn: str | None = None
    datasets: tuple[str, ...] = (
        "summaries",
        "attributes",
        "issues",
        "offers",
        "fulfillmentAvailability",
    )
    issue_locale: str = "en_US"
    recheck_after_seconds: tuple[int, ...] = (300, 1800)
    recent_sweep_minutes: int = 15
    full_sweep_hours: int = 24
    max_missing_listings: int = 200
    max_running_lanes: int = 5
    max_ingest_concurrency: int = 3
    inbox_retention_days: int = 30
    history_retention_days: int = 30
    log_retention_days: int = 365
