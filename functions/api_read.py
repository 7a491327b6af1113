"""Serves the HTTP API's reads. Its role can write nothing and read no secret."""

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.web.router import router
from spapi_inbox.web.routes import reading
from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()
handler = observed(services)(router(Inbox(services), reading(services.kinds)).resolve)
