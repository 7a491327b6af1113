"""Least privilege, both ways. The `stack` fixture also checks the calls of every other test."""

import json
import random
from collections import defaultdict
from dataclasses import replace

import pytest

from spapi_inbox.local.observer import notification_id, wait_for
from spapi_inbox.local.simulator import Issue
from spapi_inbox.store import cleanup
from spapi_inbox.store.bodies import MAX_INLINE_BYTES
from spapi_inbox.store.table import Key, Write, encode
from tests.e2e import callers
from tests.e2e.deployed import API_FUNCTIONS, CONSOLE, FUNCTIONS, OPERATOR, PYTHON_API, READER
from tests.e2e.permissions import BY_LAMBDA, READS, Grant, denied, unneeded_writes
from tests.faults.schedule import Schedule

pytestmark = pytest.mark.xdist_group("e2e")

SELLER = "A1RARE"
HAVE_A_POLICY = (*FUNCTIONS, *API_FUNCTIONS, OPERATOR, READER)
OVERSIZED = random.Random(0).randbytes(MAX_INLINE_BYTES + 1000).hex()  # even when compressed


@pytest.fixture(scope="module")
def needs(deployed):
    """What each caller has needed, once it has been down every path that writes."""
    store_oversized_bodies(deployed)
    start_lanes_that_wait(deployed)
    publish_again(deployed)
    redrive_dead_letters(deployed)
    delete_an_unused_body(deployed)
    callers.read_everything(deployed, SELLER, OVERSIZED)
    callers.use_the_console(deployed, SELLER)
    callers.manage_from_python(deployed)
    remove_a_seller_and_add_it_again(deployed)
    callers.manage_over_http(deployed, OVERSIZED)
    return deployed.needs()


def store_oversized_bodies(stack):
    """A hold and its release, an inbox row, a listing, and a change to that listing."""
    amazon = stack.amazon
    token = amazon.add_seller(SELLER, ["US"])
    listing = amazon.create(SELLER, "US", "HUGE", issues=[Issue(message=OVERSIZED)])

    def send(listing):
        message = amazon.notification(listing, channel="sqs")
        message["Payload"]["Padding"] = OVERSIZED
        stack.send([message])

    send(listing)
    wait_for("the hold", lambda: list(stack.services.store.holds.all(SELLER)))
    stack.cli("sellers", "add", SELLER, "--marketplaces", "US", input=token)
    stack.cli("holds", "release", "--seller", SELLER, "--yes")
    stored = stack.clean("HUGE", SELLER)
    send(amazon.edit(SELLER, "US", "HUGE", issues=[]))
    wait_for("the change", lambda: list(stack.inbox.history(stored)))
    for command in ("listings history HUGE", "listings refresh --yes", "inbox reprocess --yes"):
        stack.cli(*command.split(), "--seller", SELLER)


def start_lanes_that_wait(stack):
    """The schedule starts a waiting lane, and so does a worker that lets go."""
    turns, lane = stack.services.turns, stack.add_lane("A1WAITING").id

    def line_is_empty():
        return not list(stack.services.store.table.query("turns"))

    wait_for("idle lanes", line_is_empty)
    turns.join(lane, urgent=True)
    stack.invoke("Schedule", {})
    wait_for("the schedule's worker", line_is_empty)
    turns.give(f"{SELLER}/na", "by-hand")
    turns.join(lane, urgent=True)
    state = json.dumps({"lane": f"{SELLER}/na", "turn": "by-hand"})
    stack.aws("stepfunctions").start_execution(
        stateMachineArn=stack.environment.state_machine_arn, input=state
    )
    wait_for("the worker's worker", line_is_empty)


def publish_again(stack):
    """Publish keeps a record that it can't read. The operator drops it, and resends a good one."""
    stack.invoke("Publish", {"Records": [{"dynamodb": {"NewImage": {"announce": {"S": "feed"}}}}]})
    stack.cli("dlq", "drop", "--source", "unpublished", *stack.services.store.unpublished.names())

    note = stack.amazon.message("ORDER_CHANGE", {"SellerId": SELLER, "Padding": OVERSIZED}, SELLER)
    stack.send([note])
    partition = f"inbox#{notification_id(note)}"
    [row] = wait_for("the note", lambda: list(stack.services.store.table.query(partition)))
    stack.services.store.unpublished.keep([{"dynamodb": {"NewImage": encode(row)}}])
    stack.cli("dlq", "redrive", "--source", "unpublished", "--yes")
    assert not list(stack.services.store.unpublished.names())


def redrive_dead_letters(stack):
    """Ingest puts a message off, and the operator empties both DLQs."""
    stack.invoke("Ingest", {"Records": [{"messageId": "1", "receiptHandle": "1", "body": "junk"}]})
    message = stack.amazon.notification(stack.amazon.create(SELLER, "US", "SMALL"))
    for url in (stack.environment.dlq_url, stack.environment.rule_dlq_url):
        stack.aws("sqs").send_message(QueueUrl=url, MessageBody=json.dumps(message))
    stack.cli("health", exit_code=1)
    stack.cli("dlq", "redrive", "--yes")
    stack.clean("SMALL", SELLER)


def delete_an_unused_body(stack):
    """The schedule finds an object that has been unused for longer than the grace period."""
    table, lane = stack.services.store.table, f"{SELLER}/na"
    name = stack.services.store.bodies.pack(OVERSIZED, f"sellers/{lane}/results/")["body_object"]
    candidate = Key(f"results#{lane}", cleanup.CANDIDATE + name)
    table.write(Write(candidate, {"since": 0}), Write(cleanup.PROGRESS_KEY))

    def deleted():
        stack.invoke("Schedule", {})
        return table.get(candidate) is None

    wait_for("the cleanup", deleted)


def remove_a_seller_and_add_it_again(stack):
    token = stack.services.store.secrets.refresh_token(f"{SELLER}/na")
    stack.cli("sellers", "remove", SELLER, "--yes")
    stack.cli("sellers", "add", SELLER, "--marketplaces", "US", input=token)


@pytest.mark.parametrize("caller", HAVE_A_POLICY)
def test_a_policy_allows_every_call_and_no_write_that_nothing_needs(deployed, needs, caller):
    granted = deployed.grants(caller)
    ours = {each for each in granted if caller == OPERATOR or each.action not in BY_LAMBDA}
    assert not denied(needs[caller], granted)
    assert not unneeded_writes(needs[caller], ours)


@pytest.mark.parametrize("caller", [CONSOLE, PYTHON_API])
def test_the_operators_policy_serves_the_console_and_the_python_api(deployed, needs, caller):
    assert "dynamodb:UpdateItem" in {need.action for need in needs[caller]}
    assert not denied(needs[caller], deployed.grants(caller))


@pytest.mark.parametrize("caller", [READER, "ApiRead"])
def test_a_reader_is_granted_no_write_and_no_secret(deployed, needs, caller):
    actions = {grant.action for grant in deployed.grants(caller)} - BY_LAMBDA
    assert {"s3:GetObject", "sqs:GetQueueAttributes"} <= {need.action for need in needs[caller]}
    assert all(READS.match(action) and "secret" not in action for action in actions)


def test_the_roles_allow_what_the_functions_call_under_faults(deployed):
    """The fault simulation reaches retries and failures. Its fakes take the deployed names."""
    account, needs = deployed.account, defaultdict(set)
    fields = ("table", "bucket", "bus", "state_machine_arn", "application_secret")
    queues = ("queue_url", "dlq_url", "rule_dlq_url")
    names = {field: getattr(deployed.environment, field) for field in fields + queues}

    def record(process, service, operation, request):
        if (function := str(process).partition("-")[0].title()) in FUNCTIONS:
            signed_as = service.replace("stepfunctions", "states")
            name = operation.title().replace("_", "")
            needs[function].update(account.needs(signed_as, name, request))

    for schedule in map(Schedule, range(10)):
        cloud = schedule.cloud
        secrets = cloud.aws.secretsmanager.values
        secrets[names["application_secret"]] = secrets[cloud.environment.application_secret]
        cloud.environment = replace(cloud.environment, **names)

        def intercept(process, service, operation, request, proceed, then=cloud.aws.intercept):
            if operation != "get_paginator":
                record(process, service, operation, request)
            return then(process, service, operation, request, proceed)

        cloud.aws.intercept, cloud.aws.on_paginate = intercept, record
        schedule.play()

    for function in FUNCTIONS:
        assert needs[function]
        assert not denied(needs[function], deployed.grants(function))


@pytest.mark.parametrize("caller", HAVE_A_POLICY)
def test_the_check_notices_a_grant_too_few_and_a_grant_too_many(deployed, needs, caller):
    granted = deployed.grants(caller)
    fewer = {grant for grant in granted if grant.action != "dynamodb:GetItem"}
    assert {need.action for need in denied(needs[caller], fewer)} == {"dynamodb:GetItem"}

    elsewhere = Grant("s3:PutObject", f"arn:aws:s3:::{deployed.environment.bucket}/elsewhere/*")
    assert elsewhere in unneeded_writes(needs[caller], granted | {elsewhere})
