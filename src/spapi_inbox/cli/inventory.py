"""`inventory`: the commands that every kind has."""

from spapi_inbox.admin.queries.inventory import INVENTORY_QUERIES
from spapi_inbox.cli.records import record_commands

app = record_commands(INVENTORY_QUERIES)
