"""What the stack tells its functions. Commands read the same variables from a deployed function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from spapi_inbox.runtime.errors import Problem

PREFIX = "SPAPI_INBOX_"
QUEUE_ARN_VARIABLE = f"{PREFIX}QUEUE_ARN"  # only for the function that subscribes sellers


@with_config(ConfigDict(alias_generator=lambda field: PREFIX + field.upper()))
@dataclass(frozen=True)
class Environment:
    """Each field is the variable SPAPI_INBOX_<FIELD>. None of them is a secret."""

    settings: str  # `Settings` as JSON
    name: str  # of the deployment: prefixes its secrets and is the dimension of its metrics
    table: str
    bucket: str
    queue_url: str
    dlq_url: str
    rule_dlq_url: str
    bus: str
    state_machine_arn: str
    application_secret: str  # its name or ARN
    consumer_dlq_urls: str = ""  # separated by spaces; none without `consumer_queue`
    amazon_endpoint: str = "https://sellingpartnerapi-{region}.amazon.com"
    token_url: str = "https://api.amazon.com/auth/o2/token"

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        try:
            return TypeAdapter(cls).validate_python(dict(variables))
        except ValidationError as error:
            variable = error.errors()[0]["loc"][0]  # any text is valid, so it is missing
            raise Problem(f"{variable} is not set. The stack sets it on each function.") from None

    def variables(self) -> dict[str, str]:
        return dict(TypeAdapter(Environment).dump_python(self, by_alias=True))


def seller_secrets_prefix(deployment: str) -> str:
    """A lane's refresh token is the secret named this, then `<seller>/<region>`."""
    return f"{deployment}/sellers/"
