"""The other AWS services, in memory, and one place through which every call passes."""
# ruff: noqa: N803 - the arguments have boto3's names

import io
import json
from collections import Counter
from types import SimpleNamespace

from tests.world.dynamodb import DynamoDB, aws_error
from tests.world.validation import validate


class S3:
    def __init__(self):
        self.objects = {}

    def put_object(self, Bucket, Key, Body):
        self.objects[Key] = Body

    def get_object(self, Bucket, Key):
        if Key not in self.objects:
            raise aws_error("NoSuchKey")
        return {"Body": io.BytesIO(self.objects[Key])}

    def delete_object(self, Bucket, Key):
        self.objects.pop(Key, None)

    def delete_objects(self, Bucket, Delete):
        for entry in Delete["Objects"]:
            self.delete_object(Bucket, entry["Key"])
        return {}

    def list_objects_v2(self, Bucket, Prefix, StartAfter, MaxKeys):
        names = sorted(k for k in self.objects if k.startswith(Prefix) and k > StartAfter)
        return {"Contents": [{"Key": name} for name in names[:MaxKeys]]} if names else {}

    def get_paginator(self, operation):
        def paginate(Bucket, Prefix):
            found = [{"Key": k, "VersionId": "null"} for k in self.objects if k.startswith(Prefix)]
            return [{"Versions" if operation == "list_object_versions" else "Contents": found}]

        return SimpleNamespace(paginate=paginate)


class SecretsManager:
    def __init__(self):
        self.values = {}
        self.deleted = set()

    def get_secret_value(self, SecretId):
        if self.describe_secret(SecretId):
            raise aws_error("InvalidRequestException")
        return {"SecretString": self.values[SecretId]}

    def describe_secret(self, SecretId):
        if SecretId not in self.values:
            raise aws_error("ResourceNotFoundException")
        return {"DeletedDate": 1} if SecretId in self.deleted else {}

    def create_secret(self, Name, SecretString):
        assert Name not in self.values
        self.values[Name] = SecretString

    def put_secret_value(self, SecretId, SecretString):
        self.get_secret_value(SecretId)
        self.values[SecretId] = SecretString

    def delete_secret(self, SecretId, RecoveryWindowInDays):
        self.deleted.add(SecretId)

    def restore_secret(self, SecretId):
        self.deleted.remove(SecretId)


class EventBridge:
    def __init__(self):
        self.entries = []
        self.refuses = lambda entry: False

    def put_events(self, Entries):
        assert 0 < len(Entries) <= 10
        assert sum(len(entry["Detail"].encode()) for entry in Entries) < 1_000_000
        refused = list(map(self.refuses, Entries))
        self.entries += [entry for entry, no in zip(Entries, refused, strict=True) if not no]
        return {"Entries": [{"ErrorCode": "InternalFailure"} if no else {} for no in refused]}


class Sqs:
    def __init__(self):
        self.visibility = {}  # by receipt handle

    def change_message_visibility(self, QueueUrl, ReceiptHandle, VisibilityTimeout):
        assert 0 <= VisibilityTimeout <= 12 * 3600
        self.visibility[ReceiptHandle] = VisibilityTimeout


class StepFunctions:
    def __init__(self, start):
        self._start = start

    def start_execution(self, stateMachineArn, input):
        self._start(json.loads(input))


class Aws:
    def __init__(self, clock, start_execution):
        self.dynamodb = DynamoDB(clock)
        self.s3 = S3()
        self.secretsmanager = SecretsManager()
        self.events = EventBridge()
        self.sqs = Sqs()
        self.stepfunctions = StepFunctions(start_execution)
        self.calls = Counter()  # by (role, service, operation)
        # Replace it to put in faults. `proceed()` makes the call.
        self.intercept = lambda role, service, operation, request, proceed: proceed()
        # `intercept` sees only `get_paginator`. This sees the request that follows it.
        self.on_paginate = lambda role, service, operation, request: None

    def clients(self, role):
        return lambda service: _Client(self, role, service)


class _Client:
    def __init__(self, aws, role, service):
        self._aws, self._role, self._service = aws, role, service

    def __getattr__(self, operation):
        where = self._role, self._service, operation
        method = getattr(getattr(self._aws, self._service), operation)

        def serve(*args, **request):
            if operation == "get_paginator":
                return self._validating(method(*args), *args)
            validate(self._service, operation, request)
            return method(**request)

        def call(*args, **request):
            self._aws.calls[where] += 1
            return self._aws.intercept(*where, request, lambda: serve(*args, **request))

        return call

    def _validating(self, paginator, operation):
        def paginate(**request):
            validate(self._service, operation, request)
            self._aws.on_paginate(self._role, self._service, operation, request)
            return paginator.paginate(**request)

        return SimpleNamespace(paginate=paginate)
