"""`orders`: the commands that every kind has."""

from spapi_inbox.admin.orders import ORDER_QUERIES
from spapi_inbox.cli.records import record_commands

app = record_commands(ORDER_QUERIES)
