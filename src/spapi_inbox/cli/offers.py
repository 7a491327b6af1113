"""`offers`: the commands that every kind has."""

from spapi_inbox.admin.offers import OFFER_QUERIES
from spapi_inbox.cli.records import record_commands

app = record_commands(OFFER_QUERIES)
