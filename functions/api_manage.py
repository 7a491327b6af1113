"""Serves the HTTP API's actions: adding, pausing and removing sellers, and refreshing records."""

import os

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.runtime.environment import QUEUE_ARN_VARIABLE
from spapi_inbox.web.router import router
from spapi_inbox.web.routes import managing
from spapi_inbox.wiring.invocation import observed
from spapi_inbox.wiring.services import Services

services = Services.in_lambda()
inbox = Inbox(services, {"QueueArn": os.environ[QUEUE_ARN_VARIABLE]})
handler = observed(services)(router(inbox, managing(services.kinds)).resolve)
