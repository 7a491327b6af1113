"""Subscriptions as code: the deployed settings say what each lane should have at Amazon.

`plan` compares, `survey` reads what is live, `apply` changes it, and `removal` deletes by stored
id. `audits` holds what the daily check (`reconcile.audit`) last found.
"""

from spapi_inbox.subscriptions.audits import drift
from spapi_inbox.subscriptions.removal import unsubscribe_lane

__all__ = ["drift", "unsubscribe_lane"]
