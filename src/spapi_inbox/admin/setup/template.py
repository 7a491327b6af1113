"""The commented settings file that `setup` writes."""

from collections.abc import Sequence

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import ConvertError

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
"""
_SUBSCRIPTION_EXAMPLES = {
    **dict.fromkeys(("orders", "fba_inventory", "product_types", "branded_content"), "true"),
    "offers": "{ aggregation_minutes = 5 }",
}


def new_settings(
    application_ids: Sequence[str], partner_event_source: str | None, stack_name: str
) -> Settings:
    """The settings of a first deploy: these three, and the defaults."""
    chosen = {
        "application_ids": application_ids,
        "partner_event_source": partner_event_source,
        "stack_name": stack_name,
    }
    try:
        return Settings.model_validate(chosen)
    except ValidationError as error:
        raise Problem(describe_mistakes(error)) from None


def render_settings(settings: Settings) -> str:
    """A file that loads as `settings`. Every key is described, and defaults are commented out."""
    chosen = settings.model_dump(mode="json", exclude_defaults=True)
    sections = [_HEADING]
    for key, value in settings.model_dump(mode="json", exclude={"subscriptions"}).items():
        line = f"{key} = {_EXAMPLES[key] if value is None else _toml(value)}"
        is_set = key in chosen or key == "stack_name"
        description = Settings.model_fields[key].description
        sections.append(f"# {description}\n{line if is_set else '# ' + line}")

    lines = {name: f"# {name} = {example}\n" for name, example in _SUBSCRIPTION_EXAMPLES.items()}
    for name, options in chosen.get("subscriptions", {}).items():
        entry = options if options.keys() - {"enabled"} else options.get("enabled", True)
        lines[name] = f"{name} = {_toml(entry)}\n"
    return "\n\n".join([*sections, _SUBSCRIPTIONS + "".join(lines.values())])


def _toml(value: object) -> str:
    """A value on one line. Inside an array, tomlkit writes tables inline at every depth."""
    array = tomlkit.array()
    try:
        array.append(value)
    except ConvertError:
        raise Problem("The deployed settings hold a null, which a TOML file can't.") from None
    return array.as_string()[1:-1]
