"""The settings, their defaults and their limits."""

import re
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from spapi_inbox.settings.subscriptions import (
    DesiredSubscription,
    SubscriptionSetting,
    check,
    resolve,
    suggest,
)

# Lambda allows 4 KB for all of a function's variables, and the settings are one of them.
MAX_JSON_BYTES = 2500
DATASETS = (
    *("summaries", "attributes", "issues", "offers", "fulfillmentAvailability"),
    *("procurement", "relationships", "productTypes"),
)
LOG_RETENTION_DAYS = (
    *(1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731),
    *(1096, 1827, 2192, 2557, 2922, 3288, 3653),
)
_LONGEST_WAIT_DAYS = 14 + 14  # in the queue, then in the DLQ


def _matching(pattern: str, description: str) -> AfterValidator:
    """The message never repeats the value, which may be a secret pasted in the wrong place."""

    def validate(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {description}")
        return value

    return AfterValidator(validate)


_APPLICATION_ID = _matching(
    r"(?!amzn1\.(application-oa2-client|oa2-cs)\.)[A-Za-z0-9._-]{1,128}",
    "an application id from the developer console, such as amzn1.sp.solution.<uuid>,"
    " not the LWA client id or secret",
)
_STACK_NAME = _matching(
    r"(?!(?i:aws|ssm)|default$)[A-Za-z][A-Za-z0-9-]{2,39}",
    "3 to 40 letters, digits and hyphens, starting with a letter: it prefixes resource names."
    " AWS reserves `default` and names that start with `aws` or `ssm`",
)
_PARTNER_SOURCE = _matching(
    r"aws\.partner/sellingpartnerapi\.amazon\.com/[0-9]{12}/[A-Za-z0-9._-]{1,128}",
    "aws.partner/sellingpartnerapi.amazon.com/<AWS account id>/<application id>."
    " `spapi-inbox setup` finds it",
)
_QUEUE_ARN = _matching(
    r"arn:aws[a-z-]*:sqs:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]{1,80}",
    "the ARN of a standard queue, arn:aws:sqs:<region>:<account>:<name>. Amazon can't send to FIFO",
)
_TOPIC_ARN = _matching(
    r"arn:aws[a-z-]*:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]{1,256}",
    "the ARN of a standard topic, arn:aws:sns:<region>:<account>:<name>",
)
_EMAIL = _matching(r"[^@\s,;<>]{1,64}@[^@\s,;<>]{3,255}", "one address, such as ops@example.com")
_LOCALE = _matching(r"[a-z]{2}_[A-Z]{2}", "a language and a country, such as en_US or de_DE")


def _check_share(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0.1 <= value <= 1:
        return value
    if value == "auto":
        return value
    raise ValueError('must be "auto" or a number from 0.1 to 1')


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    application_ids: tuple[Annotated[str, _APPLICATION_ID], ...] = Field(
        min_length=1, description="The SP-API applications whose notifications are trusted."
    )
    stack_name: Annotated[str, _STACK_NAME] = Field(
        default="spapi-inbox", description="Names the stack and prefixes its resources."
    )
    partner_event_source: Annotated[str, _PARTNER_SOURCE] | None = Field(
        default=None, description="Amazon's EventBridge source. Listing notifications need it."
    )
    existing_partner_bus: StrictBool = Field(
        default=False, description="The source already has its bus: use that one."
    )
    existing_queue_arn: Annotated[str, _QUEUE_ARN] | None = Field(
        default=None, description="A standard queue to read in place of a new one."
    )
    partner_rule_pattern: dict[str, JsonValue] | None = Field(
        default=None, description="An EventBridge pattern that narrows the partner bus's rule."
    )
    alarm_email: Annotated[str, _EMAIL] | None = Field(
        default=None, description="An address that receives alarms."
    )
    alarm_topic_arn: Annotated[str, _TOPIC_ARN] | None = Field(
        default=None, description="An existing SNS topic that receives alarms."
    )
    consumer_queue: StrictBool = Field(
        default=False, description="Make a queue that gets every event."
    )
    api: StrictBool = Field(default=False, description="Serve the HTTP API, to IAM callers only.")
    datasets: tuple[str, ...] = Field(
        default=DATASETS[:5], description="The parts of a listing to read and keep."
    )
    issue_locale: Annotated[str, _LOCALE] = Field(
        default="en_US", description="The language of issue messages."
    )
    recheck_after_seconds: tuple[Annotated[StrictInt, Field(ge=1, le=86_400)], ...] = Field(
        default=(300, 1800),
        max_length=10,
        description="When a listing is read again, counted from its latest notification.",
    )
    recent_sweep_minutes: StrictInt = Field(
        default=15, ge=1, le=1440, description="How often to search for recent changes."
    )
    full_sweep_hours: StrictInt = Field(
        default=24, ge=1, le=720, description="How often to compare every listing."
    )
    max_missing_listings: StrictInt = Field(
        default=200,
        ge=0,
        le=1_000_000,
        description="With more missing in a lane, deletions wait for an operator.",
    )
    quota_share: Annotated[float | Literal["auto"], BeforeValidator(_check_share)] = Field(
        default="auto", description="How much of a seller's quota background work may take."
    )
    public_application: StrictBool = Field(
        default=False, description="Every seller must authorise the application again each year."
    )
    max_running_lanes: StrictInt = Field(
        default=5, ge=1, le=500, description="How many lanes are read at once."
    )
    max_ingest_concurrency: StrictInt = Field(
        default=3, ge=2, le=1000, description="How many ingest functions run at once."
    )
    inbox_retention_days: StrictInt = Field(
        default=30, le=540, description="How long a notification is kept and known as a duplicate."
    )
    history_retention_days: StrictInt = Field(
        default=30, ge=1, le=540, description="How long history and the change log are kept."
    )
    order_first_load_days: StrictInt = Field(
        default=30, ge=0, le=730, description="How far back the first load of orders reaches."
    )
    order_retention_days: StrictInt = Field(
        default=547, ge=1, le=3650, description="How long an order is kept after its last change."
    )
    log_retention_days: StrictInt = Field(default=365, description="How long logs are kept.")
    subscriptions: dict[str, SubscriptionSetting] = Field(
        default={}, description="Types and families to turn on, turn off or filter."
    )

    def desired_subscriptions(self) -> tuple[DesiredSubscription, ...]:
        return resolve(self.subscriptions)

    @field_validator("subscriptions", mode="before")
    @classmethod
    def _catch_keys_below_a_heading(cls, entries: object) -> object:
        """In TOML, a line added at the end of the file belongs to the last table."""
        for name, entry in entries.items() if isinstance(entries, dict) else ():
            for key in (name, *(entry if isinstance(entry, dict) else ())):
                if key in cls.model_fields:
                    raise ValueError(f"{key} is not a subscription. Move it above the [headings]")
        return entries

    @field_validator("datasets")
    @classmethod
    def _check_datasets(cls, datasets: tuple[str, ...]) -> tuple[str, ...]:
        for name in datasets:
            if name not in DATASETS:
                raise ValueError(f"unknown dataset {name!r}. {suggest(name, DATASETS)}")
        if "summaries" not in datasets:
            raise ValueError('a listing\'s status comes from its summary. Add "summaries"')
        return tuple(dict.fromkeys(datasets))

    @field_validator("recheck_after_seconds")
    @classmethod
    def _check_rechecks(cls, delays: tuple[int, ...]) -> tuple[int, ...]:
        if any(earlier >= later for earlier, later in pairwise(delays)):
            raise ValueError("each is counted from the notification. List them in rising order")
        return delays

    @field_validator("inbox_retention_days")
    @classmethod
    def _check_inbox_retention(cls, days: int) -> int:
        if days <= _LONGEST_WAIT_DAYS:
            raise ValueError(
                f"a message can wait {_LONGEST_WAIT_DAYS} days in the queue and the DLQ, and must"
                f" still be known as a duplicate. Use {_LONGEST_WAIT_DAYS + 1} or more"
            )
        return days

    @field_validator("log_retention_days")
    @classmethod
    def _check_log_retention(cls, days: int) -> int:
        if days not in LOG_RETENTION_DAYS:
            periods = ", ".join(map(str, LOG_RETENTION_DAYS))
            raise ValueError(f"CloudWatch has no such period. Use one of {periods}")
        return days

    @field_validator("partner_rule_pattern")
    @classmethod
    def _check_pattern(cls, pattern: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        for key, value in (pattern or {}).items():
            if not value or not isinstance(value, dict | list):
                raise ValueError(f'EventBridge matches lists of values. Write {key} = ["..."]')
            if isinstance(value, dict):
                cls._check_pattern(value)
        return pattern

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        check(self.subscriptions)
        if self.existing_partner_bus and not self.partner_event_source:
            raise ValueError(
                "existing_partner_bus: the bus is named by partner_event_source. Set that too"
            )
        size = len(self.model_dump_json(exclude_defaults=True).encode())
        if size > MAX_JSON_BYTES:
            raise ValueError(
                f"the settings are {size:,} bytes as JSON and must fit {MAX_JSON_BYTES:,} in a"
                " Lambda variable. Shorten subscriptions, application_ids or partner_rule_pattern"
            )
        return self
