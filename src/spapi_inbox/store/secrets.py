"""The application's credentials and the sellers' refresh tokens, in Secrets Manager."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from spapi_inbox.runtime.aws import error_code
from spapi_inbox.runtime.environment import Environment, seller_secrets_prefix

if TYPE_CHECKING:
    from types_boto3_secretsmanager import SecretsManagerClient

NOT_FOUND = "ResourceNotFoundException"
BEING_DELETED = "InvalidRequestException"
RECOVERY_DAYS = 7


@dataclass(frozen=True)
class Credentials:
    client_id: str
    client_secret: str = field(repr=False)


class Secrets:
    def __init__(
        self, client: Callable[[], "SecretsManagerClient"], environment: Environment
    ) -> None:
        self._client = client
        self._application = environment.application_secret
        self._sellers = seller_secrets_prefix(environment.name)

    def credentials(self) -> Credentials | None:
        """None until they have been set: the stack creates the secret with a placeholder."""
        try:
            stored = json.loads(self._read(self._application) or "")
            credentials = Credentials(stored["client_id"], stored["client_secret"])
        except (ValueError, KeyError, TypeError):
            return None
        return credentials if credentials.client_id else None

    def set_credentials(self, credentials: Credentials) -> None:
        self._put(self._application, json.dumps(asdict(credentials)))

    def refresh_token(self, lane: str) -> str | None:
        return self._read(self._sellers + lane)

    def set_refresh_token(self, lane: str, token: str) -> None:
        name = self._sellers + lane
        try:
            if self._client().describe_secret(SecretId=name).get("DeletedDate"):
                self._client().restore_secret(SecretId=name)
        except ClientError as error:
            if error_code(error) != NOT_FOUND:
                raise
            self._client().create_secret(Name=name, SecretString=token)
        else:
            self._put(name, token)

    def delete_refresh_token(self, lane: str) -> None:
        """Unreadable at once, and gone after the shortest recovery window.

        A forced deletion would finish in the background, and could take a new token with it.
        """
        if self.refresh_token(lane) is not None:
            name = self._sellers + lane
            self._client().delete_secret(SecretId=name, RecoveryWindowInDays=RECOVERY_DAYS)

    def _put(self, name: str, value: str) -> None:
        self._client().put_secret_value(SecretId=name, SecretString=value)

    def _read(self, name: str) -> str | None:
        try:
            return self._client().get_secret_value(SecretId=name).get("SecretString")
        except ClientError as error:
            if error_code(error) in (NOT_FOUND, BEING_DELETED):
                return None
            raise
