"""Exchanging an OAuth code, which works once, so that no later failure loses its refresh token.

Until the seller is registered, the token waits in a secret of its own. A call that is repeated with
the same code finds it there, or with the lane that it was given to.
"""

import hashlib
import json
from contextlib import suppress

from botocore.exceptions import BotoCoreError, ClientError

from spapi_inbox.domain.lane import lane_id
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.secrets import Secrets
from spapi_inbox.wiring.services import Services

RETRY_WAITS = (0.5, 1, 2)


def digest(code: str) -> str:
    """Recognises a code without keeping it."""
    return hashlib.sha256(code.encode()).hexdigest()[:32]


class PendingTokens:
    """A seller's refresh tokens that no lane has yet, by the digest of their code."""

    def __init__(self, secrets: Secrets, seller_id: str) -> None:
        self._secrets = secrets
        self._name = lane_id(seller_id, "pending")

    def read(self) -> dict[str, str]:
        return dict(json.loads(self._secrets.refresh_token(self._name) or "{}"))

    def write(self, tokens: dict[str, str]) -> None:
        self._secrets.set_refresh_token(self._name, json.dumps(tokens))

    def add(self, code: str, token: str) -> None:
        self.write(self.read() | {digest(code): token})

    def drop(self, code: str) -> None:
        if others := {key: token for key, token in self.read().items() if key != digest(code)}:
            self.write(others)
        else:
            self.clear()

    def clear(self) -> None:
        self._secrets.delete_refresh_token(self._name)


def redeem(services: Services, seller_id: str, code: str, redirect_uri: str | None) -> str:
    """The refresh token that this code gives, or gave."""
    secrets, key = services.store.secrets, digest(code)
    pending = PendingTokens(secrets, seller_id)
    tokens = pending.read()
    if key in tokens:
        return tokens[key]
    for lane in services.store.lanes.registered(seller_id):
        if lane.code_digest == key and (token := secrets.refresh_token(lane.id)):
            return token
    pending.write(tokens)  # If the secret can't be written, fail while the code is still unused.
    try:
        token = services.login().exchange(code, redirect_uri)
    except Problem:
        if not pending.read():
            pending.clear()
        raise
    # The token now exists only in memory, so this write is tried for longer than the SDK would.
    for wait in RETRY_WAITS:
        with suppress(BotoCoreError, ClientError):
            pending.add(code, token)
            return token
        services.clock.sleep(wait)
    pending.add(code, token)
    return token
