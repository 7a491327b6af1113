from spapi_inbox.admin.subscriptions.live import *  # noqa: F403
from spapi_inbox.admin.subscriptions.live import LaneSubscriptions, read_subscriptions

Survey, survey = LaneSubscriptions, read_subscriptions
