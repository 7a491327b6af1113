from spapi_inbox.admin.subscriptions.apply import *  # noqa: F403
