"""What IAM would make of recorded calls. The emulator does not enforce it."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

READS = re.compile(r"\w+:(Get|BatchGet|Query|List|Describe)")
# Lambda does these with a function's role: its logs, and the polling of its queue.
BY_LAMBDA = {
    *("logs:CreateLogStream", "logs:PutLogEvents"),
    *("sqs:ReceiveMessage", "sqs:DeleteMessage", "kms:Decrypt"),
}


@dataclass(frozen=True)
class Need:
    action: str
    resource: str
    prefix: str | None = None  # of a listing of the bucket


@dataclass(frozen=True)
class Grant:
    action: str
    resource: str
    # Compared but not hashed: two grants that differ only in their conditions are two grants.
    condition: dict = field(default_factory=dict, hash=False)

    def allows(self, need):
        """Of the conditions, only `s3:prefix` depends on the call. The rest hold in one account."""
        prefix = self.condition.get("StringLike", {}).get("s3:prefix")
        return (
            fnmatchcase(need.action, self.action)
            and fnmatchcase(need.resource, self.resource)
            and (prefix is None or fnmatchcase(need.prefix or "", prefix))
        )


def grants(policy):
    assert all(statement["Effect"] == "Allow" for statement in policy["Statement"])
    return {
        Grant(action, resource, statement.get("Condition", {}))
        for statement in policy["Statement"]
        for action in _listed(statement["Action"])
        for resource in _listed(statement["Resource"])
    }


def denied(needs, granted):
    return {need for need in needs if not any(grant.allows(need) for grant in granted)}


def unneeded_writes(needs, granted):
    writes = {grant for grant in granted if not READS.match(grant.action)}
    return {grant for grant in writes if not any(map(grant.allows, needs))}


class Account:
    """Turns a call into the permissions that it needs. An unknown kind of call is an error."""

    def __init__(self, outputs, stack_id):
        self._outputs, self._stack_id = outputs, stack_id
        self.region, self.id = outputs["QueueArn"].split(":")[3:5]

    def needs(self, service, operation, request):
        if service == "sts":
            assert operation == "GetCallerIdentity"  # which no policy can refuse
            return []
        return list(getattr(self, f"_{service}")(operation, request))

    def _need(self, action, name):
        service = action.partition(":")[0]
        arn = f"arn:aws:{service}:{self.region}:{self.id}:{name}"
        return Need(action, name if name.startswith("arn:") else arn)

    def _dynamodb(self, operation, request):
        if operation == "TransactWriteItems":
            for item in request["TransactItems"]:
                [(kind, write)] = item.items()
                yield from self._dynamodb(f"{kind}Item", write)
            return
        index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
        for table in request.get("RequestItems") or [request["TableName"]]:
            yield self._need(f"dynamodb:{operation}", f"table/{table}{index}")

    def _s3(self, operation, request):
        bucket = f"arn:aws:s3:::{request['Bucket']}"
        lists = {"ListObjectsV2": "s3:ListBucket", "ListObjectVersions": "s3:ListBucketVersions"}
        if operation in lists:
            yield Need(lists[operation], bucket, request.get("Prefix"))
            return
        for each in request["Delete"]["Objects"] if "Delete" in request else [request]:
            action = operation.removesuffix("s") + ("Version" if "VersionId" in each else "")
            yield Need(f"s3:{action}", f"{bucket}/{each['Key']}")

    def _sqs(self, operation, request):
        action = operation.removesuffix("Batch")
        yield self._need(f"sqs:{action}", request["QueueUrl"].rpartition("/")[2])
        # SQS uses the queue's key in its caller's name.
        uses = {"SendMessage": ["GenerateDataKey", "Decrypt"], "ReceiveMessage": ["Decrypt"]}
        yield from (Need(f"kms:{use}", self._outputs["KeyArn"]) for use in uses.get(action, ()))

    def _secretsmanager(self, operation, request):
        name, action = request.get("SecretId") or request["Name"], f"secretsmanager:{operation}"
        if name == self._outputs["ApplicationSecretArn"]:
            yield Need(action, name)
        else:
            yield self._need(action, f"secret:{name}-RaNdOm")  # as Secrets Manager ends an ARN

    def _events(self, operation, request):
        match operation:
            case "PutEvents":
                names = [f"event-bus/{entry['EventBusName']}" for entry in request["Entries"]]
            case "DescribeEventBus":
                names = [f"event-bus/{request['Name']}"]
            case "DescribeEventSource":
                names = [f"arn:aws:events:{self.region}::event-source/{request['Name']}"]
            case _:
                names = [f"rule/{request['EventBusName']}/{request.get('Name') or request['Rule']}"]
        return (self._need(f"events:{operation}", name) for name in names)

    def _lambda(self, operation, request):
        if operation == "ListEventSourceMappings":
            yield Need(f"lambda:{operation}", "*")
        else:
            yield self._need(f"lambda:{operation}", f"function:{request['FunctionName']}")

    def _states(self, operation, request):
        yield Need(f"states:{operation}", request["stateMachineArn"])

    def _kms(self, operation, request):
        yield Need(f"kms:{operation}", request["KeyId"])

    def _scheduler(self, operation, request):
        yield self._need(f"scheduler:{operation}", f"schedule/default/{request['Name']}")

    def _cloudformation(self, operation, request):
        name, id = request["StackName"], self._stack_id.rpartition("/")[2]
        yield self._need(f"cloudformation:{operation}", f"stack/{name}/{id}")


def _listed(value):
    return value if isinstance(value, list) else [value]
