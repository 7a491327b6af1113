import json

import pytest

from spapi_inbox.runtime.environment import Environment
from spapi_inbox.settings import Settings
from spapi_inbox.store import schema

pytestmark = pytest.mark.xdist_group("cdk")

AMAZON = {"AWS": "arn:aws:iam::437568002678:root"}
EVENTS = {"Service": "events.amazonaws.com"}
FUNCTIONS = ("Ingest", "Reconcile", "Schedule", "Publish")
QUEUES = ("Intake/Queue", "Intake/Dlq", "Intake/RuleDlq")
BUCKET = "<Storage/Bucket.Arn>"


def granted_to(template, path, principal):
    return {
        action: statement.get("Condition")
        for action, _, statement in template.allowed(path)
        if statement["Principal"] == principal
    }


def test_a_message_is_dead_lettered_after_five_receives(usual):
    assert usual["Intake/Queue"]["RedrivePolicy"] == {
        "deadLetterTargetArn": "<Intake/Dlq.Arn>",
        "maxReceiveCount": 5,
    }


@pytest.mark.parametrize("queue", QUEUES)
def test_queues_keep_messages_for_14_days_under_our_key(usual, queue):
    assert usual[queue]["MessageRetentionPeriod"] == 14 * 24 * 3600
    assert usual[queue]["KmsMasterKeyId"] == "<Intake/Key.Arn>"


def test_a_message_stays_hidden_for_six_ingest_timeouts(usual):
    assert usual["Intake/Queue"]["VisibilityTimeout"] >= 6 * usual["Functions/Ingest"]["Timeout"]


def test_amazon_may_send_but_not_receive(usual):
    assert granted_to(usual, "Intake/Queue/Policy", AMAZON).keys() == {
        "sqs:SendMessage",
        "sqs:GetQueueAttributes",
    }
    assert granted_to(usual, "Intake/Key", AMAZON).keys() == {"kms:GenerateDataKey", "kms:Decrypt"}


@pytest.mark.parametrize("queue", ["Intake/Queue", "Intake/RuleDlq"])
def test_only_our_rule_may_send_through_eventbridge(usual, queue):
    assert granted_to(usual, f"{queue}/Policy", EVENTS) == {
        "sqs:SendMessage": {"ArnEquals": {"aws:SourceArn": "<Intake/PartnerRule.Arn>"}}
    }
    ours = {"StringEquals": {"aws:SourceAccount": "<AWS::AccountId>"}}
    assert granted_to(usual, "Intake/Key", EVENTS) == {
        "kms:GenerateDataKey": ours,
        "kms:Decrypt": ours,
    }


def test_the_partner_source_is_associated_and_forwarded_with_its_own_dlq(usual):
    source = usual.settings.partner_event_source
    assert usual["Intake/PartnerBus"] == {"Name": source, "EventSourceName": source}
    rule = usual["Intake/PartnerRule"]
    assert rule["EventBusName"] == "<Intake/PartnerBus>"
    assert rule["EventPattern"] == {"source": [source]}
    [target] = rule["Targets"]
    assert target["Arn"] == "<Intake/Queue.Arn>"
    assert target["DeadLetterConfig"] == {"Arn": "<Intake/RuleDlq.Arn>"}


def test_without_a_partner_source_the_stack_says_what_is_missing(shapes):
    assert "partner_event_source" in shapes["first"].outputs["PartnerSourceMissing"]
    assert "Intake/PartnerRule" not in shapes["first"].resources
    assert "PartnerSourceMissing" not in shapes["usual"].outputs


def test_an_existing_queue_and_bus_are_used_and_left_alone(shapes):
    stack = shapes["existing"]
    queue = stack.settings.existing_queue_arn
    assert not {"Intake/Queue", "Intake/Queue/Policy", "Intake/PartnerBus"} & stack.resources.keys()
    assert stack["Intake/PartnerRule"]["EventBusName"] == stack.settings.partner_event_source
    assert stack["Intake/PartnerRule"]["Targets"][0]["Arn"] == queue
    assert stack["Functions/Ingest/Queue"]["EventSourceArn"] == queue
    assert ("sqs:ReceiveMessage", queue) in stack.grants("Ingest")


def test_a_pattern_narrows_the_rule_but_cannot_change_its_source(shapes):
    stack = shapes["existing"]
    assert stack["Intake/PartnerRule"]["EventPattern"] == {
        "source": [stack.settings.partner_event_source],
        "detail-type": ["LISTINGS_ITEM_STATUS_CHANGE"],
    }


def test_two_stacks_share_no_name(shapes):
    def names(stack):
        return {
            (resource["Type"], value)
            for resource in stack.resources.values()
            for key, value in resource.get("Properties", {}).items()
            if key.endswith("Name") and key not in ("PolicyName", "MetricName") and "<" not in value
        }

    assert ("AWS::SQS::Queue", "second-shop") in names(shapes["first"])
    assert not names(shapes["usual"]) & names(shapes["first"])


def test_ingest_takes_small_batches_at_once_and_reports_each_failure(shapes):
    mapping = shapes["first"]["Functions/Ingest/Queue"]
    assert mapping["BatchSize"] == 10
    assert "MaximumBatchingWindowInSeconds" not in mapping
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert mapping["ScalingConfig"] == {"MaximumConcurrency": 7}


def test_a_record_that_cannot_be_published_is_kept_before_the_stream_drops_it(usual):
    mapping = usual["Functions/Publish/Stream"]
    assert mapping["DestinationConfig"] == {"OnFailure": {"Destination": BUCKET}}
    assert mapping["MaximumRecordAgeInSeconds"] < 24 * 3600
    assert mapping["BisectBatchOnFunctionError"]
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert mapping["StartingPosition"] == "TRIM_HORIZON"


def test_the_publisher_sees_only_announcing_writes(usual):
    [only] = usual["Functions/Publish/Stream"]["FilterCriteria"]["Filters"]
    assert json.loads(only["Pattern"]) == {
        "eventName": ["INSERT", "MODIFY"],
        "dynamodb": {"NewImage": {"announce": {"S": [{"exists": True}]}}},
    }


def test_the_table_can_be_restored_and_expires_rows(usual):
    table = usual["Storage/Table"]
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert table["TimeToLiveSpecification"] == {"AttributeName": schema.EXPIRES, "Enabled": True}
    assert table["StreamSpecification"]["StreamViewType"] == "NEW_AND_OLD_IMAGES"


def test_only_inbox_and_hold_objects_expire_and_not_before_their_rows(shapes):
    inbox, holds = shapes["first"]["Storage/Bucket"]["LifecycleConfiguration"]["Rules"]
    assert inbox["Prefix"] == schema.INBOX_PREFIX
    assert 90 < inbox["ExpirationInDays"] < 100
    assert holds["Prefix"] == schema.EXPIRING_HOLDS_PREFIX
    assert holds["ExpirationInDays"] > schema.HOLD_RETENTION_DAYS


def test_data_outlives_the_stack_and_the_partner_bus_outlives_a_rollback(usual):
    for path in (*QUEUES, "Intake/Key", "Storage/Table", "Storage/Bucket"):
        assert usual.resources[path]["DeletionPolicy"] == "RetainExceptOnCreate"
        assert usual.resources[path]["UpdateReplacePolicy"] == "Retain"
    assert usual.resources["Intake/PartnerBus"]["DeletionPolicy"] == "Retain"


def test_all_that_is_kept_is_recorded_and_can_be_imported_alone(usual):
    kept = {
        id
        for id, resource in usual.raw["Resources"].items()
        if resource.get("DeletionPolicy", "").startswith("Retain")
    }
    assert json.loads(usual["Kept"]["Value"]).keys() == kept
    definitions = json.dumps([usual.raw["Resources"][id] for id in kept])
    assert not [id for id in usual.raw["Resources"].keys() - kept if f'"{id}"' in definitions]


def test_no_deploy_sets_the_application_secret(usual):
    assert not {"SecretString", "GenerateSecretString"} & usual["ApplicationSecret"].keys()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_gets_the_settings_and_amazons_real_addresses(shapes, function):
    stack = shapes["first"]
    properties = stack[f"Functions/{function}"]
    environment = Environment.read(properties["Environment"]["Variables"])
    assert Settings.model_validate_json(environment.settings) == stack.settings
    assert environment.token_url == "https://api.amazon.com/auth/o2/token"
    name = stack["Workflow/StateMachine"]["StateMachineName"]
    assert environment.state_machine_arn.endswith(f":stateMachine:{name}")
    assert (properties["Runtime"], properties["Architectures"]) == ("python3.13", ["arm64"])
    assert "ReservedConcurrentExecutions" not in properties
    assert stack[f"Functions/{function}Logs"]["RetentionInDays"] == 30


@pytest.mark.parametrize("function", FUNCTIONS)
def test_no_function_has_a_wildcard_action_or_resource(usual, function):
    assert "ManagedPolicyArns" not in usual[f"Functions/{function}Role"]
    assert not [grant for grant in usual.grants(function) if "*" in grant[0] or grant[1] == "*"]


def test_only_the_reconciler_reads_secrets_and_only_this_deployments(usual):
    readers = {
        (function, action, resource.rpartition(":")[2])
        for function in FUNCTIONS
        for action, resource in usual.grants(function)
        if action.startswith("secretsmanager:")
    }
    assert readers == {
        ("Reconcile", "secretsmanager:GetSecretValue", "<ApplicationSecret>"),
        ("Reconcile", "secretsmanager:GetSecretValue", "spapi-inbox/sellers/*"),
    }


def test_only_the_publisher_may_write_outside_its_own_prefixes(usual):
    writers = {
        (resource.removeprefix(BUCKET), function)
        for function in FUNCTIONS
        for action, resource in usual.grants(function)
        if action == "s3:PutObject"
    }
    assert writers == {
        ("/inbox/*", "Ingest"),
        ("/holds/*", "Ingest"),
        ("/sellers/*", "Reconcile"),
        ("/*", "Publish"),  # Lambda's failure destination takes no prefix
    }


def test_the_bundle_describes_every_service_that_a_function_may_call(usual):
    from infra.bundle import SERVICES

    called = {action.split(":")[0] for name in FUNCTIONS for action, _ in usual.grants(name)}
    by_lambda_itself = {"logs", "kms"}
    assert {name.replace("states", "stepfunctions") for name in called - by_lambda_itself} == set(
        SERVICES
    )


def test_the_workflow_is_express_logs_no_data_and_starts_every_minute(usual):
    machine, schedule = usual["Workflow/StateMachine"], usual["Workflow/Schedule"]
    assert machine["StateMachineType"] == "EXPRESS"
    assert not machine["LoggingConfiguration"]["IncludeExecutionData"]
    assert schedule["ScheduleExpression"] == "rate(1 minute)"
    assert schedule["Target"]["Arn"] == "<Workflow/StateMachine>"
    assert schedule["Target"]["Input"] == "{}"
