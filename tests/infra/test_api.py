"""The HTTP API in the template: off by default, and closed to all but IAM callers."""

from fnmatch import fnmatchcase

import pytest

from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.web.routes import managing, reading

pytestmark = pytest.mark.xdist_group("cdk")


@pytest.fixture
def stack(shapes):
    return shapes["first"]


def of_type(stack, type):
    return {path: r["Properties"] for path, r in stack.resources.items() if r["Type"] == type}


def test_the_default_stack_has_no_endpoint_and_no_function_for_one(usual):
    types = {resource["Type"] for resource in usual.resources.values()}
    assert not [type for type in types if "ApiGateway" in type or type == "AWS::Lambda::Url"]
    assert not [name for name in (*usual.resources, *usual.outputs) if "Api" in name]


def test_every_route_needs_iam_and_only_gets_reach_the_reading_function(stack):
    served = {}
    for route in of_type(stack, "AWS::ApiGatewayV2::Route").values():
        assert route["AuthorizationType"] == "AWS_IAM"
        integration = stack[route["Target"].removeprefix("integrations/").strip("<>")]
        served[route["RouteKey"]] = integration["IntegrationUri"]
    assert served == {
        "GET /v1/{proxy+}": "<Functions/ApiRead.Arn>",
        "POST /v1/{proxy+}": "<Functions/ApiManage.Arn>",
        "DELETE /v1/{proxy+}": "<Functions/ApiManage.Arn>",
    }
    assert "Target" not in stack["Api/Gateway"]  # which would add an open default route
    assert stack.outputs["ApiUrl"] == "<Api/Gateway.ApiEndpoint>"


def test_reading_and_managing_are_separate_grants(stack):
    def policies_that_admit(method, path):
        arn = "arn:<AWS::Partition>:execute-api:<AWS::Region>:<AWS::AccountId>:<Api/Gateway>"
        return [
            name
            for name in ("Read", "Manage")
            for _, resource, _ in stack.allowed(f"Api/{name}Policy")
            if fnmatchcase(f"{arn}/$default/{method}{path}", resource)
        ]

    for operation in reading(KINDS):
        assert policies_that_admit(operation.method, operation.path) == ["Read"]
    for operation in managing(KINDS):
        assert policies_that_admit(operation.method, operation.path) == ["Manage"]
    assert policies_that_admit("POST", "/v1/sellers/GET/v1/pause") == ["Manage"]


def test_the_reading_function_can_write_nothing_and_reach_no_secret(stack):
    assert "ManagedPolicyArns" not in stack["Functions/ApiReadRole"]
    assert {action for action, _ in stack.grants("ApiRead")} == {
        *("dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"),
        *("s3:GetObject", "s3:ListBucket", "sqs:GetQueueAttributes"),
        *("cloudformation:DescribeStacks", "lambda:GetFunctionConfiguration"),
        *("logs:CreateLogStream", "logs:PutLogEvents"),
    }


def test_the_access_log_has_nothing_that_a_caller_wrote(stack):
    line = stack["Api/Stage"]["AccessLogSettings"]["Format"].lower()
    assert "$context.identity.userarn" in line
    assert not [part for part in ("path", "query", "body", "useragent") if part in line]
