"""Feeding a running local stack and watching it from outside, as the demo and the tests do."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Final, TypeVar

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.domain.record import State
from spapi_inbox.events import SOURCE, ListingChanged
from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.stack import local_deployment
from spapi_inbox.notifications.files import SavedMessage
from spapi_inbox.runtime.errors import Problem, Unavailable

T = TypeVar("T")
Json = dict[str, Any]

_DEPTHS: Final = ("ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible")


def wait_for(what: str, poll: Callable[[], T | None], seconds: float = 90, every: float = 0.1) -> T:
    """Call `poll` until it returns a true value, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := poll()):
        if time.monotonic() > deadline:
            raise Unavailable(f"Gave up waiting for {what} after {seconds:.0f} seconds.")
        time.sleep(every)
    return found


def notification_id(message: Json) -> str:
    """The id of a listing notification from the simulator, in either channel's form."""
    return str(message.get("detail", message)["NotificationMetadata"]["NotificationId"])


class Observer:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = dict(variables)
        deployment = local_deployment(variables)
        self.services = deployment.services
        self.inbox = Inbox.of(deployment)
        self.outputs = deployment.outputs
        self._sqs = self.services.aws("sqs")

    def send(self, messages: Iterable[Json | str]) -> None:
        bodies = (each if isinstance(each, str) else json.dumps(each) for each in messages)
        result = self.inbox.replay(SavedMessage("", "", body) for body in bodies)
        if result.failures:
            raise Problem(result.failures[0].reason)

    def run(self, *arguments: str, cwd: Path) -> None:
        """Run a command in a process of its own, as a user who has loaded the env file would."""
        command = [sys.executable, "-m", "spapi_inbox", *arguments]
        variables = child_variables(self.variables)
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise Problem(f"`{arguments[0]}` failed. {done.stderr.strip()}")

    def depth(self, queue_url: str) -> int:
        """The messages in a queue, hidden ones too."""
        reply = self._sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=list(_DEPTHS))
        return sum(int(reply["Attributes"][name]) for name in _DEPTHS)

    def take(self, queue_url: str) -> list[str]:
        """Empty a queue, and return the bodies."""
        bodies = []
        receive = partial(self._sqs.receive_message, QueueUrl=queue_url, MaxNumberOfMessages=10)
        while messages := receive().get("Messages"):
            for message in messages:
                bodies.append(message["Body"])
                self._sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])
        return bodies

    def logged(self, function: str, **fields: str) -> list[Json]:
        """The lines with these fields in the log of "Ingest", "Reconcile" or another function."""
        name = self.outputs[f"{function}Function"]
        configuration = self.services.aws("lambda").get_function_configuration(FunctionName=name)
        pages = self.services.aws("logs").get_paginator("filter_log_events")
        group = configuration["LoggingConfig"]["LogGroup"]
        texts = pages.paginate(logGroupName=group).search("events[].message")
        lines = (json.loads(text) for text in texts if text.startswith("{"))
        return [line for line in lines if all(line.get(k) == v for k, v in fields.items())]

    def listen(self, name: str, detail: Json) -> Callable[[], list[ListingChanged]]:
        """Add a rule to the bus, as a consumer would. Returns a way to take what it has matched."""
        events, bus = self.services.aws("events"), self.outputs["BusName"]
        url = self._sqs.create_queue(QueueName=name)["QueueUrl"]
        queue = self._sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        pattern = {
            "source": [SOURCE],
            "detail-type": [ListingChanged.detail_type],
            "detail": detail,
        }
        events.put_rule(Name=name, EventPattern=json.dumps(pattern), EventBusName=bus)
        arn = queue["Attributes"]["QueueArn"]
        events.put_targets(Rule=name, Targets=[{"Id": "queue", "Arn": arn}], EventBusName=bus)
        return lambda: [ListingChanged(**json.loads(body)["detail"]) for body in self.take(url)]

    def differences(self, amazon: Simulator, seller_id: str, marketplace: str) -> list[str]:
        """The SKUs whose copy is not the simulator's document, or that only one side has."""
        listings = self.inbox.listings(seller_id=seller_id, marketplace=marketplace)
        ours = {each.sku: each.item for each in listings if each.state is State.PRESENT}
        theirs = amazon.truth(seller_id, marketplace, self.services.settings.datasets)
        return sorted(sku for sku in ours | theirs if ours.get(sku) != theirs.get(sku))
