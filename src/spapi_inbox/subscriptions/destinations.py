from spapi_inbox.admin.subscriptions.destinations import *  # noqa: F403
