from spapi_inbox.admin.subscriptions.removal import *  # noqa: F403
