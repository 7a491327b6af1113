import json
from pathlib import Path

import pytest

from spapi_inbox.local.sandbox import with_partner_source
from spapi_inbox.local.simulator.subscriptions import partner_source
from spapi_inbox.settings import Settings
from tests.doctor.patient import AMAZON, EVENTS, QUEUE, RULE, Patient, statement
from tests.world import APPLICATION, SELLER
from tests.world.dynamodb import aws_error


@pytest.fixture
def unregistered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Patient()


@pytest.fixture
def patient(unregistered):
    unregistered.add_seller(sweeps=False)
    unregistered.reconcile()
    unregistered.run(30)
    return unregistered


def examine(patient, *options):
    """The exit status, and each hop's row by status."""
    result = patient.cli("doctor", "--json", "--wait", "5", *options)
    hops = {"ok": {}, "broken": {}, "unknown": {}, "unused": {}}
    for row in map(json.loads, result.stdout.splitlines()):
        hops[row["status"]][row["hop"]] = row
    return result.exit_code, hops


def without(part):
    return lambda p: setattr(p.parts, part, None)


def change(part, **fields):
    return lambda p: getattr(p.parts, part).update(fields)


def refuse_unless_from_another_rule(p):
    p.parts.queue_policy[1]["Condition"] = {"ArnEquals": {"aws:SourceArn": RULE + "-other"}}


def lose_the_source_from_the_settings_file(p):
    p.deploy(partner_event_source=partner_source("111122223333", APPLICATION))
    Path("spapi-inbox.toml").write_text('application_ids=["a"]')


BREAKS = [
    ("settings", "differ in", lose_the_source_from_the_settings_file),
    ("credentials", "invalid_client", lambda p: p.amazon.rotate_secret()),
    ("credentials", "expired", lambda p: p.amazon.expire_secret()),
    ("credentials", "not set", lambda p: p.aws.secretsmanager.values.pop("application")),
    ("seller tokens", "invalid_grant", lambda p: p.amazon.revoke(SELLER)),
    ("seller tokens", "403", lambda p: p.amazon.set_listing_role(SELLER, False)),
    ("destinations", "no sqs destination", lambda p: p.amazon.subscriptions.destinations.clear()),
    ("subscriptions", "(missing)", lambda p: p.amazon.subscriptions.live.popitem()),
    ("partner source", "PENDING", change("source", State="PENDING")),
    ("partner source", "no partner event source", without("source")),
    ("partner source", "can't arrive", lambda p: p.deploy(partner_event_source=None)),
    ("rule", "no rule", without("rule")),
    ("rule", "disabled", change("rule", State="DISABLED")),
    ("rule", "pattern", change("rule", EventPattern='{"source": ["other"]}')),
    ("rule", "does not send", lambda p: p.parts.targets.clear()),
    ("queue policy", "does not exist", without("queue")),
    ("queue policy", "437568002678", lambda p: p.parts.queue_policy.pop(0)),
    ("queue policy", "events.amazonaws.com", refuse_unless_from_another_rule),
    (
        "queue policy",
        "sqs:SendMessage",
        lambda p: p.parts.queue_policy.append(statement("*", "sqs:Send*", "*", "Deny")),
    ),
    ("key policy", "437568002678", lambda p: p.parts.key_policy.pop(0)),
    ("key policy", "events.amazonaws.com", lambda p: p.parts.key_policy.pop(1)),
    ("key policy", "AWS managed", change("key", KeyManager="AWS")),
    ("key policy", "PendingDeletion", change("key", KeyState="PendingDeletion")),
    ("key policy", "does not exist", without("key")),
    ("mapping", "Disabled", lambda p: p.parts.mappings["ingest"][0].update(State="Disabled")),
    ("mapping", "Nothing connects", lambda p: p.parts.mappings["ingest"].clear()),
    ("schedule", "no schedule", without("schedule")),
    ("schedule", "disabled", change("schedule", State="DISABLED")),
    ("schedule", "does not start", change("schedule", Target={"Arn": "other"})),
    (
        "stream mapping",
        "PROBLEM",
        lambda p: p.parts.mappings["publish"][0].update(LastProcessingResult="PROBLEM: failed"),
    ),
    ("output bus", "no bus", without("bus")),
    ("ingest", "has not recorded", lambda p: setattr(p.parts, "ingest_runs", False)),
    (
        "reconciler",
        "was not done",
        lambda p: setattr(p.aws.stepfunctions, "start_execution", lambda **_: None),
    ),
]
# One cause at Amazon also shows in the hops that rest on it.
HAVE_CONSEQUENCES = ("settings", "credentials", "seller tokens", "destinations", "partner source")


def test_a_healthy_deployment_passes_every_hop_and_each_has_a_break_below(patient):
    exit_code, hops = examine(patient)
    assert exit_code == 0
    assert hops["ok"].keys() == {hop for hop, _, _ in BREAKS}
    assert not hops["unknown"]


@pytest.mark.parametrize(("hop", "cause", "spoil"), BREAKS, ids=[f"{b[0]}: {b[1]}" for b in BREAKS])
def test_a_broken_hop_is_named_with_its_cause_and_fix(patient, hop, cause, spoil):
    spoil(patient)
    exit_code, hops = examine(patient)
    assert exit_code == 1
    assert cause in hops["broken"][hop]["detail"]
    assert hops["broken"][hop]["fix"]
    if hop not in HAVE_CONSEQUENCES:
        assert list(hops["broken"]) == [hop]


def test_a_source_that_local_up_supplied_is_not_missed_in_the_settings_file(patient):
    settings = Settings(application_ids=("a",))
    Path("spapi-inbox.toml").write_text('application_ids=["a"]')
    patient.deploy(partner_event_source=with_partner_source(settings).partner_event_source)
    assert "settings" in examine(patient)[1]["ok"]


def test_people_are_told_the_hop_and_the_fix(patient):
    patient.parts.rule["State"] = "DISABLED"
    result = patient.cli("doctor", "--no-probe")
    assert "Fix: Run `aws events enable-rule --name forward" in result.stdout
    assert result.stderr == "Broken: rule.\n"
    assert list(patient.services.store.inbox.summaries()) == []


def test_a_hop_that_may_not_be_looked_at_is_unknown_not_passed(patient):
    def deny(role, service, operation, request, proceed):
        if service == "kms" or operation == "send_message":
            raise aws_error("AccessDeniedException")
        return proceed()

    patient.aws.intercept = deny
    exit_code, hops = examine(patient)
    assert (exit_code, list(hops["unknown"])) == (0, ["key policy", "ingest", "reconciler"])


def test_an_outage_at_amazon_blames_no_hop(patient):
    patient.amazon.inject(503)
    _, hops = examine(patient, "--no-probe")
    assert not hops["broken"]
    assert list(hops["unknown"]) == [
        "credentials",
        "seller tokens",
        "destinations",
        "subscriptions",
    ]


@pytest.mark.parametrize(("principal", "effect"), [(AMAZON, "Allow"), (EVENTS, "Deny")])
def test_a_policy_that_hangs_on_a_strange_condition_is_unknown(patient, principal, effect):
    strange = statement(principal, "sqs:*", QUEUE, effect, IpAddress={"aws:SourceIp": "x"})
    patient.parts.queue_policy[0 if effect == "Allow" else 2] = strange
    assert list(examine(patient, "--no-probe")[1]["unknown"]) == ["queue policy"]


def test_the_probe_publishes_nothing_and_leaves_no_listing_or_hold(patient):
    patient.events()
    published = len(patient.aws.events.entries)
    for _ in range(2):
        assert "reconciler" in examine(patient)[1]["ok"]
    patient.run(3600)
    patient.events()
    assert len(patient.aws.events.entries) == published
    assert patient.copy() == {}
    assert list(patient.services.store.holds.all()) == []
    assert patient.work("spapi-inbox-probe").due is None
    assert patient.services.store.counts.since(0) == []  # or it would hide Amazon's silence


def test_with_no_seller_the_probe_still_proves_ingest(unregistered):
    exit_code, hops = examine(unregistered)
    assert exit_code == 0
    assert "ingest" in hops["ok"]
    assert {"seller tokens", "subscriptions", "reconciler"} <= hops["unknown"].keys()
    assert list(unregistered.services.store.holds.all()) == []
    assert unregistered.events("Notification Received") == []


def test_an_outage_at_amazon_is_not_blamed_on_the_credentials(patient):
    patient.amazon.inject(503, operation="token")
    patient.deploy()  # forgets the access tokens
    assert "credentials" in examine(patient, "--no-probe")[1]["unknown"]


def test_a_conflicting_subscription_is_fixed_only_by_taking_it_over(patient):
    patient.cli("subscriptions", "unsubscribe", "FEED_PROCESSING_FINISHED", "--yes")
    patient.amazon.subscribe(SELLER, "FEED_PROCESSING_FINISHED")
    assert "--take-over" in examine(patient)[1]["broken"]["subscriptions"]["fix"]


def test_a_queue_without_a_key_has_no_key_policy_to_judge(patient):
    del patient.parts.queue["KmsMasterKeyId"]
    assert "key policy" in examine(patient)[1]["unused"]


def test_a_denial_that_doctor_cannot_judge_is_unknown(patient):
    patient.parts.queue_policy.append({"Effect": "Deny", "Principal": "*", "NotAction": "sqs:Get*"})
    assert "queue policy" in examine(patient)[1]["unknown"]
