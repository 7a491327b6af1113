"""What `setup` does, in order. It works with or without a deployed stack."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from spapi_inbox.admin.deployment import Deployment, operator_clients
from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.admin.setup.application import amazon_urls, find_partner_source, sign_in
from spapi_inbox.admin.setup.file import write_settings
from spapi_inbox.amazon.transport import pooled_transport
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.store.secrets import Credentials
from spapi_inbox.wiring.services import Services


class Setup:
    def __init__(self, stack: str, config: Path, find: Callable[[], Deployment]) -> None:
        """Looks for the stack and checks Amazon's URLs, before anyone is asked for a secret."""
        self._stack, self._config = stack, config
        try:
            self._services: Services | None = find().services
        except Problem:
            self._services = None  # not deployed yet
        self._urls = amazon_urls(os.environ, self._services.environment if self._services else None)

    @property
    def deployed(self) -> bool:
        return self._services is not None

    def run(
        self,
        credentials: Credentials,
        *,
        region: str,
        application_id: str | None,
        eventbridge: bool,
    ) -> Iterator[str]:
        """Yields what the user should know, as each step ends."""
        api = sign_in(credentials, self._urls, region.lower(), pooled_transport(), Clock())
        yield "Amazon accepts the credentials."
        deployed = self._services.settings if self._services else None
        source = find_partner_source(api, operator_clients(), deployed) if eventbridge else None
        if source:
            yield f"The partner event source is {source.name}"
        yield from write_settings(self._config, self._stack, application_id, source, deployed)
        if self._services:
            Inbox(self._services).set_credentials(credentials.client_id, credentials.client_secret)
            yield f"Stored the credentials in the stack {self._stack}."
        else:
            yield "The credentials were not saved: their secret comes with the stack."
