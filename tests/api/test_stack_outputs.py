"""A stack that is absent or unfinished is named, with its region."""

from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from spapi_inbox import NotFound, Problem
from spapi_inbox.admin.deployment import stack_outputs
from tests.world.dynamodb import aws_error


def cloudformation(answer):
    def describe_stacks(**request):
        if isinstance(answer, Exception):
            raise answer
        return {"Stacks": [answer]}

    meta = SimpleNamespace(region_name="eu-west-1")
    return lambda service: SimpleNamespace(describe_stacks=describe_stacks, meta=meta)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (aws_error("ValidationError"), NotFound, "no stack shop in eu-west-1"),
        (aws_error("AccessDenied"), ClientError, "AccessDenied"),
        ({"StackStatus": "ROLLBACK_COMPLETE"}, Problem, "shop in eu-west-1 .ROLLBACK_COMPLETE"),
    ],
)
def test_a_stack_that_cannot_be_used_says_why(answer, error, words):
    with pytest.raises(error, match=words):
        stack_outputs("shop", cloudformation(answer))
