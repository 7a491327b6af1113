"""The failures that are the user's to fix, each as a sentence. Any other is a bug."""

import sys

from spapi_inbox.errors import Problem

_SIGN_IN = "Set AWS_PROFILE, or sign in with `aws sso login` or `aws configure`."
_DENIED = ("AccessDenied", "AuthorizationError", "UnauthorizedOperation")
_BAD_CREDENTIALS = (
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignature",
    "SignatureDoesNotMatch",
    "UnrecognizedClient",
)


def describe_failure(error: Exception) -> str | None:
    if isinstance(error, Problem):
        return str(error)
    # botocore is slow to import, and can have raised nothing unless it has been.
    if "botocore.exceptions" not in sys.modules:
        return None
    from botocore import exceptions as aws

    match error:
        case aws.NoCredentialsError() | aws.PartialCredentialsError():
            return f"No AWS credentials were found. {_SIGN_IN}"
        case aws.NoRegionError():
            return "No AWS region is set. Set AWS_DEFAULT_REGION, or a region in your AWS profile."
        case aws.ConnectionError() | aws.HTTPClientError():
            return f"AWS can't be reached. {error}. Check the network and AWS_ENDPOINT_URL."
        case aws.ClientError():
            details = error.response.get("Error", {})
            code, message = details.get("Code", ""), details.get("Message", "")
            if code.startswith(_DENIED):
                return f"AWS denied {error.operation_name}. Use a role that may call it. {message}"
            if code.startswith(_BAD_CREDENTIALS):
                return f"AWS refused the credentials ({code}). {_SIGN_IN}"
            return f"AWS failed {error.operation_name} ({code}): {message}"
        case aws.ParamValidationError():
            return None
        case aws.BotoCoreError():
            return f"The AWS SDK failed: {error}"
    return None
