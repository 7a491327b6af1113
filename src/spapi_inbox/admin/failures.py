"""The failures that are the user's to fix, each as a sentence. Any other is a bug."""

import errno
import sys

from spapi_inbox.runtime.errors import Problem

_SIGN_IN = "Set AWS_PROFILE, or sign in with `aws sso login` or `aws configure`."
_LOCAL = "For the stack of `local up`, load its env file."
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
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full, so the output is incomplete."
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename} can't be used: {error.strerror}."
    # botocore is slow to import, and can have raised nothing unless it has been.
    if "botocore.exceptions" not in sys.modules:
        return None
    from botocore import exceptions as aws
    from botocore.parsers import ResponseParserError

    match error:
        case aws.NoCredentialsError() | aws.PartialCredentialsError():
            return f"No AWS credentials were found. {_SIGN_IN} {_LOCAL}"
        case aws.NoRegionError():
            return f"No AWS region is set. Set AWS_REGION, or one in your profile. {_LOCAL}"
        case aws.ConnectionError() | aws.HTTPClientError():
            return f"AWS can't be reached. {error}. Check the network and AWS_ENDPOINT_URL."
        case ValueError() if str(error).startswith("Invalid endpoint"):  # botocore has no class
            return f"{error}. AWS_ENDPOINT_URL must be a whole URL, with http:// or https://."
        case ResponseParserError():
            return "What answered is not AWS. Check AWS_ENDPOINT_URL and any proxy."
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
