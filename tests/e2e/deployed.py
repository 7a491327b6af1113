"""The shared deployment: following the guide that makes it, and the handles that tests pull."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from string import Template
from unittest.mock import patch
from urllib.parse import urlencode

import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from typer.testing import CliRunner

from spapi_inbox.cli.main import app
from spapi_inbox.domain.lane import lane_id
from spapi_inbox.domain.marketplaces import find_marketplace
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.work import LISTING
from spapi_inbox.local.emulator import REGION
from spapi_inbox.local.observer import Observer, wait_for
from spapi_inbox.local.stack import api_url
from spapi_inbox.local.toolkit import cdk_variables
from spapi_inbox.project import ROOT
from tests.e2e import tap
from tests.e2e.permissions import Account, grants

FUNCTIONS = ("Ingest", "Reconcile", "Schedule", "Publish")
API_FUNCTIONS = ("ApiRead", "ApiManage")
OPERATOR, READER = "Operator", "Reader"
CONSOLE, PYTHON_API = "Console", "PythonApi"  # They run with the operator's policy.


def code_blocks(page, heading, language):
    """The blocks in one `##` section of a page in docs/."""
    text = (ROOT / "docs" / page).read_text()
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


class Terminal:
    """A shell in the project's folder, with the guide's PATH."""

    def __init__(self, folder, variables):
        self.folder, self.printed = folder, {}
        path = [Path(sys.executable).parent, ROOT / "node_modules" / ".bin", os.environ["PATH"]]
        self._variables = cdk_variables(folder, variables) | tap.variables(folder, OPERATOR)
        self._variables["PATH"] = os.pathsep.join(map(str, path))

    def run(self, line):
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        self.printed[line] = done.stdout


class Deployed(Observer):
    def __init__(self, variables, amazon, terminal):
        super().__init__(variables)
        self.amazon, self.terminal, self.folder = amazon, terminal, terminal.folder
        self.aws, self.environment = self.services.aws, self.services.environment
        [stack] = self.aws("cloudformation").describe_stacks(StackName=self.inbox.name)["Stacks"]
        self.account = Account(self.outputs, stack["StackId"])
        self._roles = {}
        for function in FUNCTIONS + API_FUNCTIONS:
            name = {"FunctionName": self.outputs[f"{function}Function"]}
            configuration = self.aws("lambda").get_function_configuration(**name)
            self._roles[function] = configuration["Role"].rpartition("/")[2]
            tapped = configuration["Environment"]["Variables"] | tap.variables(
                self.folder, function
            )
            self.aws("lambda").update_function_configuration(
                **name, Environment={"Variables": tapped}
            )

    def cli(self, *arguments, input=None, exit_code=0, caller=OPERATOR):
        """Run a command, by default as the operator. Running it in this process saves a second."""
        variables = self.variables | tap.variables(self.folder, caller)
        done = CliRunner().invoke(app, arguments, input, variables, catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return done.stdout

    @contextmanager
    def acting_as(self, caller):
        """Clients that are made in this block find the stack, and their calls are the caller's."""
        with patch.dict(os.environ, self.variables | tap.variables(self.folder, caller)):
            yield

    def http(self, method, path, body=None, *, status=200, signed=True, **query):
        """Call the HTTP API through the emulator's gateway, and return the answer's JSON."""
        url = f"{api_url(self.variables, self.outputs)}{path}?{urlencode(query, doseq=True)}"
        data = None if body is None else json.dumps(body)
        request = AWSRequest(method, url, {"Content-Type": "application/json"}, data)
        if signed:
            keys = self.variables["AWS_ACCESS_KEY_ID"], self.variables["AWS_SECRET_ACCESS_KEY"]
            SigV4Auth(Credentials(*keys), "execute-api", REGION).add_auth(request)
        answer = urllib3.request(method, url, body=data, headers=dict(request.headers), timeout=60)
        assert answer.status == status, answer.data
        return answer.json()

    def continue_removals(self):
        """Do what the HTTP API's rule does each minute."""
        assert self.invoke("ApiManage", {"source": "aws.events"}) is None

    def add_lane(self, seller, marketplaces=("US",)):
        """A seller with no sweeps, so that only notifications cause reads."""
        token = self.amazon.add_seller(seller, marketplaces)
        self.services.store.secrets.set_refresh_token(lane_id(seller, "na"), token)
        ids = [find_marketplace(name).id for name in marketplaces]
        return self.services.store.lanes.register(seller, "na", ids, self.services.clock.now())

    def clean(self, sku, seller):
        """Wait until a listing is stored and clean."""

        def look():
            listing = self.inbox.listing(sku, seller_id=seller)
            return listing if listing and not listing.dirty else None

        return wait_for(f"a read of {sku}", look)

    def work(self, key):
        return self.services.store.work.tickets([key]).get(key)

    def invoke(self, function, event):
        reply = self.aws("lambda").invoke(
            FunctionName=self.outputs[f"{function}Function"], Payload=json.dumps(event)
        )
        return json.load(reply["Payload"])

    def tick(self):
        """Do what the schedule does."""
        target = self.aws("scheduler").get_schedule(Name=self.outputs["ScheduleName"])["Target"]
        self.aws("stepfunctions").start_execution(
            stateMachineArn=target["Arn"], input=target["Input"]
        )

    def stop_schedule(self):
        scheduler, name = self.aws("scheduler"), self.outputs["ScheduleName"]
        schedule = scheduler.get_schedule(Name=name)
        kept = {
            key: schedule[key] for key in ("ScheduleExpression", "FlexibleTimeWindow", "Target")
        }
        scheduler.update_schedule(Name=name, State="DISABLED", **kept)
        [removals] = (
            r for r in self.aws("events").list_rules()["Rules"] if "Removals" in r["Name"]
        )
        self.aws("events").disable_rule(Name=removals["Name"])

    @contextmanager
    def queue_unread(self):
        """Messages wait in the queue until the block ends."""
        functions = self.aws("lambda")
        listed = functions.list_event_source_mappings(FunctionName=self.outputs["IngestFunction"])
        [mapping] = listed["EventSourceMappings"]
        functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
        try:
            yield
        finally:
            functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)

    @contextmanager
    def first_receive(self, message):
        """Yield ingest's reply to a message. After the block, the queue delivers it again.

        We poll in Lambda's place, because only the receiver can cut the visibility timeout short.
        """
        sqs, queue = self.aws("sqs"), {"QueueUrl": self.environment.queue_url}
        with self.queue_unread():
            self.send([message])
            [received] = sqs.receive_message(**queue, MaxNumberOfMessages=10)["Messages"]
            handle = received["ReceiptHandle"]
            record = {"messageId": "first", "receiptHandle": handle, "body": received["Body"]}
            yield self.invoke("Ingest", {"Records": [record]})
            sqs.change_message_visibility(**queue, ReceiptHandle=handle, VisibilityTimeout=0)

    def needs(self):
        """The permissions that each caller has needed so far."""
        needs = defaultdict(set)
        for caller, *call in tap.recorded(self.folder):
            needs[caller].update(self.account.needs(*call))
        return needs

    def grants(self, caller):
        """What the template gave a function's role or the reader, or the docs give the operator."""
        if caller == READER:
            iam, arn = self.aws("iam"), {"PolicyArn": self.outputs["ReaderPolicyArn"]}
            version = iam.get_policy(**arn)["Policy"]["DefaultVersionId"]
            return grants(
                iam.get_policy_version(**arn, VersionId=version)["PolicyVersion"]["Document"]
            )
        if caller in (OPERATOR, CONSOLE, PYTHON_API):
            [policy] = code_blocks("security.md", "The operator's policy", "json")
            where = {"Region": self.account.region, "Account": self.account.id}
            filled = Template(policy).substitute(self.outputs, Stack=self.environment.name, **where)
            return grants(json.loads(filled))
        iam, role = self.aws("iam"), {"RoleName": self._roles[caller]}
        [name] = iam.list_role_policies(**role)["PolicyNames"]
        return grants(iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"])


def listing_key(lane, sku, marketplace="US"):
    return WorkKey(lane.id, LISTING, find_marketplace(marketplace).id, sku)
