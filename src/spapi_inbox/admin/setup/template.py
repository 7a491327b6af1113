"""The commented settings file that `setup` writes."""

import json
from collections.abc import Sequence

from pydantic import ValidationError

from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings
from spapi_inbox.settings.file import describe_mistakes

# Shown for the keys that have no default to show.
_EXAMPLES = {
    "partner_event_source": '"aws.partner/sellingpartnerapi.amazon.com/111122223333/APPLICATION"',
    "existing_queue_arn": '"arn:aws:sqs:us-east-1:111122223333:notifications"',
    "partner_rule_pattern": '{ detail-type = [{ prefix = "LISTINGS_ITEM_" }] }',
    "alarm_email": '"ops@example.com"',
    "alarm_topic_arn": '"arn:aws:sns:us-east-1:111122223333:alarms"',
}
_HEADING = """\
# Settings for spapi-inbox. Run `cdk deploy` after a change. Reference: docs/settings.md
# A key that is commented out shows its default, or an example if it has none."""
_SUBSCRIPTIONS = """\
# Run `spapi-inbox subscriptions reconcile` after a change here.
# On unless set to false: listings, feeds, reports, account_status.
[subscriptions]
# orders = true
# fba_inventory = true
# product_types = true
# branded_content = true
# offers = { aggregation_minutes = 5 }
"""


def render_settings(
    application_ids: Sequence[str], partner_event_source: str | None, stack_name: str
) -> str:
    """A file that `load_settings` accepts, with every other key described and commented out."""
    chosen = {
        "application_ids": application_ids,
        "partner_event_source": partner_event_source,
        "stack_name": stack_name,
    }
    try:
        values = Settings.model_validate(chosen).model_dump(exclude={"subscriptions"})
    except ValidationError as error:
        raise Problem(describe_mistakes(error)) from None
    sections = [_HEADING]
    for key, value in values.items():
        # These strings, numbers and lists are spelled the same in JSON and in TOML.
        line = f"{key} = {_EXAMPLES[key] if value is None else json.dumps(value)}"
        description = Settings.model_fields[key].description
        sections.append(f"# {description}\n{line if chosen.get(key) else '# ' + line}")
    return "\n\n".join([*sections, _SUBSCRIPTIONS])
