"""Powertools idempotency, with our own transaction as its only write.

The stock layer writes a record before the work and again after it. That costs two more writes, and
a crash between them strands the record in progress. Here the record and the work commit together.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from aws_lambda_powertools.utilities.idempotency import (
    BasePersistenceLayer,
    IdempotencyConfig,
    idempotent_function,
)
from aws_lambda_powertools.utilities.idempotency.exceptions import (
    IdempotencyItemAlreadyExistsError,
    IdempotencyItemNotFoundError,
    IdempotencyPersistenceLayerError,
    IdempotencyValidationError,
)
from aws_lambda_powertools.utilities.idempotency.persistence.datarecord import DataRecord

from spapi_inbox.notifications.parse import Notification

# Given the idempotency key, writes everything or nothing. Returns None if it wrote, or else the
# content digest of the record that stood in the way.
Commit = Callable[[str], str | None]

CONFIG = IdempotencyConfig(
    event_key_jmespath="identity",
    payload_validation_jmespath="content",
    raise_on_no_idempotency_key=True,
)


class Recorded(Enum):
    FIRST = auto()
    DUPLICATE = auto()
    CONFLICT = auto()  # the same identity with other content


def record_once(notification: Notification, commit: Commit) -> Recorded:
    # A layer for each call: Powertools' shared state is not safe across threads.
    is_first = idempotent_function(
        lambda data: True,  # reached only after the commit; a duplicate replays no response
        data_keyword_argument="data",
        persistence_store=_Transaction(commit),
        config=CONFIG,
        key_prefix="v1",
    )
    data = {"identity": notification.identity, "content": notification.content_digest}
    try:
        return Recorded.FIRST if is_first(data=data) else Recorded.DUPLICATE
    except IdempotencyValidationError:
        return Recorded.CONFLICT
    except IdempotencyPersistenceLayerError as wrapper:
        raise wrapper.__cause__ or wrapper from None


class _Transaction(BasePersistenceLayer):
    def __init__(self, commit: Commit) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._commit = commit

    def save_inprogress(
        self, data: dict[str, Any], remaining_time_in_millis: int | None = None
    ) -> None:
        """A record is never in progress, so the time that the function has left doesn't matter."""
        super().save_inprogress(data, remaining_time_in_millis=0)

    def _put_record(self, data_record: DataRecord) -> None:
        content = self._commit(data_record.idempotency_key)
        if content is not None:
            # It has no expiry: a row that DynamoDB is late to remove still marks a duplicate.
            stored = DataRecord(
                data_record.idempotency_key,
                status="COMPLETED",
                payload_hash=self._get_hashed_payload({"content": content}),
            )
            self._validate_payload(data_record, stored)
            raise IdempotencyItemAlreadyExistsError(old_data_record=stored)

    def _get_record(self, idempotency_key: str) -> DataRecord:
        raise IdempotencyItemNotFoundError  # the refused write has already returned it

    def _update_record(self, data_record: DataRecord) -> None:
        """The record was complete when it was put."""

    def _delete_record(self, data_record: DataRecord) -> None:
        """The work was committed with the record, so nothing may undo the record."""
