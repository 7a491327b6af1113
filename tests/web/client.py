"""Calls the HTTP API in this process, with the events that API Gateway would send."""

import json
import re
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import urlencode

from jsonschema import Draft202012Validator

from spapi_inbox import Inbox
from spapi_inbox.web.openapi import describe
from spapi_inbox.web.router import router
from spapi_inbox.web.routes import managing, operations, reading

QUEUE_ARN = "arn:aws:sqs:us-east-1:000000000000:queue"


@dataclass
class Answer:
    status: int
    json: dict
    size: int  # of Lambda's whole response

    @property
    def failure(self):
        return self.status, self.json["code"]


class Client:
    """Every answer is checked against the OpenAPI description."""

    def __init__(self, world):
        self.inbox = Inbox(world.services, {"QueueArn": QUEUE_ARN})
        self._read = router(self.inbox, reading(world.kinds))
        self._manage = router(self.inbox, managing(world.kinds))
        self._description = describe(operations(world.kinds))

    def request(self, method, path, query="", body=None):
        event = {
            "version": "2.0",
            "rawPath": path,
            "rawQueryString": query if isinstance(query, str) else urlencode(query, doseq=True),
            "headers": {},
            "requestContext": {"stage": "$default", "http": {"method": method, "path": path}},
        }
        if isinstance(body, bytes):
            event |= {"body": b64encode(body).decode(), "isBase64Encoded": True}
        elif body is not None:
            event["body"] = body if isinstance(body, str) else json.dumps(body)
        response = (self._read if method == "GET" else self._manage).resolve(event, None)
        size = len(json.dumps(response, ensure_ascii=False).encode())
        answer = Answer(response["statusCode"], json.loads(response["body"]), size)
        self._check(method, path, answer)
        return answer

    def get(self, path, **query):
        answer = self.request("GET", path, query)
        assert answer.status == 200, answer.json
        return answer.json

    def pages(self, path, **query):
        while True:
            page = self.get(path, **query)
            yield page
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def all(self, path, **query):
        return [item for page in self.pages(path, **query) for item in page["items"]]

    def _check(self, method, path, answer):
        components = self._description["components"]
        response = components["responses"]["Failure"]
        if answer.status < 400:
            paths = self._description["paths"]
            [template] = [each for each in paths if _pattern(each).fullmatch(path)]
            response = paths[template][method.lower()]["responses"][str(answer.status)]
        schema = response["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": components}).validate(answer.json)


def _pattern(template):
    return re.compile(re.sub(r"{\w+}", "[^/]+", template))
