import re
from pathlib import Path

import pytest

from spapi_inbox.admin.setup.template import new_settings, render_settings
from spapi_inbox.admin.stack_name import DEFAULT_STACK
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings, load_settings
from spapi_inbox.settings.subscriptions import SubscriptionSetting

APP = "amzn1.sp.solution.00000000-0000-4000-8000-000000000000"
SOURCE = f"aws.partner/sellingpartnerapi.amazon.com/111122223333/{APP}"
REQUIRED = f'application_ids = ["{APP}"]\n'
PAGE = (Path(__file__).parents[1] / "docs/settings.md").read_text(encoding="utf-8")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "spapi-inbox.toml"


@pytest.fixture
def load(path):
    def load(text, prefix=REQUIRED, **how):
        path.write_text(prefix + text, **{"encoding": "utf-8"} | how)
        settings = load_settings(path)
        as_deployed = settings.model_dump_json(exclude_defaults=True)
        assert Settings.model_validate_json(as_deployed) == settings
        return settings

    return load


def desired(settings):
    return {each.type: each for each in settings.desired_subscriptions()}


def test_the_defaults_subscribe_to_listings_feeds_reports_and_account_status(load):
    settings = load("")
    assert settings.stack_name == DEFAULT_STACK
    assert {name: (s.channel, s.payload_version) for name, s in desired(settings).items()} == {
        "LISTINGS_ITEM_STATUS_CHANGE": ("eventbridge", "1.0"),
        "LISTINGS_ITEM_ISSUES_CHANGE": ("eventbridge", "2023-12-13"),
        "LISTINGS_ITEM_MFN_QUANTITY_CHANGE": ("eventbridge", "1.0"),
        "FEED_PROCESSING_FINISHED": ("sqs", "1.0"),
        "REPORT_PROCESSING_FINISHED": ("sqs", "1.0"),
        "ACCOUNT_STATUS_CHANGED": ("sqs", "2021-01-01"),
    }


def test_one_line_switches_a_family_and_a_type_wins_over_its_family(load):
    lines = "LISTINGS_ITEM_STATUS_CHANGE = true\nlistings = false\nproduct_types = true"
    assert set(desired(load(f"[subscriptions]\n{lines}"))) ^ set(desired(load(""))) == {
        "LISTINGS_ITEM_ISSUES_CHANGE",
        "LISTINGS_ITEM_MFN_QUANTITY_CHANGE",
        "ITEM_PRODUCT_TYPE_CHANGE",
        "PRODUCT_TYPE_DEFINITIONS_CHANGE",
    }


@pytest.mark.parametrize(
    ("name", "options", "fields"),
    [
        (
            "ANY_OFFER_CHANGED",
            'aggregation_minutes = 10, marketplaces = ["us"]',
            {
                "aggregationSettings": {"aggregationTimePeriod": "TenMinutes"},
                "marketplaceIds": ["ATVPDKIKX0DER"],
            },
        ),
        (
            "ORDER_CHANGE",
            'order_change_types = ["OrderStatusChange"], payload_version = 1.0',
            {"orderChangeTypes": ["OrderStatusChange"]},
        ),
        (
            "SHIPMENT_TRACKING_MILESTONE_CHANGED",
            'tracking_identifier = { aftn = "A1" }, payload_version = 2026-01-30',
            {"trackingIdentifier": {"aftn": "A1"}},
        ),
    ],
)
def test_an_event_filter_takes_amazons_shape(load, name, options, fields):
    directive = desired(load(f"subscriptions.{name} = {{ {options} }}"))[name].processing_directive
    assert directive == {"eventFilter": {"eventFilterType": name, **fields}}


def test_a_cel_expression_is_passed_on_as_written(load):
    cel = "has(A.B) && A.B in ['a-b[0]', 'c=(d'] || A.C >= -1 && A.D.exists(x, x != 2)"
    settings = load(f'subscriptions.orders.filter_expression = "{cel}"')
    assert desired(settings)["ORDER_CHANGE"].processing_directive == {"filterExpression": cel}


MISTAKES = {
    'alarm_emial = "a@b.co"': "alarm_emial: unknown key. Did you mean alarm_email?",
    'max_running_lanes = "5"': "max_running_lanes: must be a whole number, without quotes",
    "max_running_lanes = true": "max_running_lanes: must be a whole number",
    "max_ingest_concurrency = 1": "max_ingest_concurrency: must be greater than or equal to 2",
    "inbox_retention_days = 28": "Use 29 or more",
    "log_retention_days = 100": "log_retention_days: CloudWatch has no such period. Use one of 1,",
    'datasets = ["issues"]': 'Add "summaries"',
    'datasets = ["summaries", "offer"]': "Did you mean offers?",
    'datasets = "summaries"': "datasets: must be a list",
    "recheck_after_seconds = [600, 60]": "rising order",
    "recheck_after_seconds = [60, 0]": "recheck_after_seconds[1]: must be greater",
    f'stack_name = "{"a" * 41}"': "stack_name: must be 3 to 40",
    'stack_name = "AWS-inbox"': "AWS reserves",
    'issue_locale = "en-US"': "such as en_US",
    'partner_event_source = "aws.partner/other"': "`spapi-inbox setup` finds it",
    "existing_partner_bus = true": "partner_event_source. Set that too",
    'existing_queue_arn = "arn:aws:sqs:us-east-1:111122223333:q.fifo"': "FIFO",
    'alarm_topic_arn = "alarms"': "alarm_topic_arn: must be the ARN",
    'partner_rule_pattern = { detail = { Sku = "A" } }': 'Write Sku = ["..."]',
    f'partner_rule_pattern = {{ id = ["{"a" * 2500}"] }}': "must fit 2,500",
    "stack_name = spapi": "not valid TOML: Invalid value (at line 2",
    "[subscriptions]\norder = true": "subscriptions.order: unknown notification type or family. "
    "Did you mean orders?",
    '[subscriptions]\nalarm_email = "a@b.co"': "Move it above",
    "[subscriptions]\nexisting_partner_bus = true": "Move it above",
    "[subscriptions.orders]\nfull_sweep_hours = 3": "Move it above",
    'subscriptions.orders = "yes"': "subscriptions.orders: must be true or false",
    'subscriptions.orders.filter = "a"': "subscriptions.orders.filter: unknown key",
    "subscriptions.APPLICATION_OAUTH_CLIENT_NEW_SECRET = true": "developer console",
    'subscriptions.LISTINGS_ITEM_ISSUES_CHANGE.payload_version = "1.0"': 'Use "2023-12-13"',
    "subscriptions.offers.aggregation_minutes = 30": "offers.aggregation_minutes: Amazon does not "
    "aggregate over 30 minutes. Use 5 or 10.",
    'subscriptions.offers.marketplaces = ["XX"]': "Unknown marketplace 'XX'",
    'subscriptions.orders.marketplaces = ["US"]': "subscriptions.orders.marketplaces: ORDER_CHANGE "
    "does not take this filter. Use order_change_types",
    'subscriptions.orders.order_change_types = ["New"]': "must be 'OrderStatusChange'",
    'subscriptions.listings.filter_expression = "a"': "narrow partner_rule_pattern",
    'subscriptions.offers = { aggregation_minutes = 5, filter_expression = "a" }': "not both",
    'subscriptions.orders.filter_expression = "a + 1 > 2"': "arithmetic",
    'subscriptions.orders.filter_expression = "a[0] == 2"': "indexing",
    'subscriptions.orders.filter_expression = "a = 2"': "Compare with ==",
    'subscriptions.orders.filter_expression = "a\xa0== 2"': r"has '\xa0' outside quotes",
    'subscriptions.orders.filter_expression = "has(a"': "not closed",
    f'subscriptions.orders.filter_expression = "{"a" * 257}"': "at most 256",
    "subscriptions.SHIPMENT_TRACKING_MILESTONE_CHANGED.tracking_identifier = {}": "exactly one",
}


@pytest.mark.parametrize("text", MISTAKES, ids=lambda text: text[:60])
def test_a_mistake_gives_the_key_the_cause_and_the_fix(load, path, text):
    with pytest.raises(Problem) as raised:
        load(text)
    assert str(raised.value).startswith(str(path))
    assert MISTAKES[text] in str(raised.value)


def test_a_secret_pasted_as_an_application_id_is_refused_without_being_repeated(load):
    with pytest.raises(Problem, match=r"application_ids\[0\]: .* id or secret\.$") as raised:
        load('application_ids = ["amzn1.oa2-cs.v1.CANARY"]', prefix="")
    assert "CANARY" not in str(raised.value)


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("# café\n", encoding="utf-8-sig", newline="\r\n") == load("")
    with pytest.raises(Problem, match="Save it as UTF-8"):
        load("", encoding="utf-16")


def test_a_missing_file_points_to_setup(path):
    with pytest.raises(Problem, match="Run `spapi-inbox setup`"):
        load_settings(path)


@pytest.mark.parametrize("source", [SOURCE, None])
def test_the_rendered_file_loads_as_the_chosen_values(load, source):
    expected = Settings(application_ids=[APP], partner_event_source=source, stack_name="shop")
    assert load(render_settings(new_settings([APP], source, "shop")), prefix="") == expected


def test_every_commented_key_of_the_rendered_file_can_be_switched_on(load):
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", render_settings(new_settings([APP], None, "shop")))
    assert load(text, prefix="").model_fields_set == set(Settings.model_fields)


def test_nothing_is_rendered_that_would_not_load():
    with pytest.raises(Problem, match="stack_name"):
        new_settings([APP], None, 'a"b')


def test_the_reference_lists_every_key_with_its_default_and_description():
    defaults = Settings(application_ids=[APP])
    for key, field in Settings.model_fields.items():
        (row,) = [line for line in PAGE.splitlines() if line.startswith(f"| `{key}` |")]
        default = defaults.model_dump_json(include={key}).removeprefix(f'{{"{key}":')[:-1]
        shown = "required" if field.is_required() else f"`{default}`".replace("`null`", "none")
        assert f"| {shown} | {field.description} |" in row
    assert all(f"| `{key}` |" in PAGE for key in SubscriptionSetting.model_fields)


def test_the_documented_example_loads(load):
    (example,) = re.findall(r"(?s)```toml\n(.*?)```", PAGE)
    assert "ORDER_CHANGE" in desired(load(example, prefix=""))


@pytest.mark.parametrize("share", ["0.05", "1.5", '"half"'])
def test_a_quota_share_is_auto_or_a_usable_fraction(load, share):
    with pytest.raises(Problem, match='quota_share: must be "auto" or a number'):
        load(f"quota_share = {share}")


@pytest.mark.parametrize("identifier", [None, {"carrierTracking": {"trackingNumber": "1Z"}}])
def test_a_tracking_identifier_may_be_absent_or_a_carriers_number(identifier):
    assert SubscriptionSetting(tracking_identifier=identifier).tracking_identifier == identifier
