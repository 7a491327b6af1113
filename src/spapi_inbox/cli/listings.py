"""`listings`: the commands that every kind has, and those that have listings read again."""

from spapi_inbox.admin.listings.selection import LISTING_QUERIES
from spapi_inbox.cli import listings_refresh
from spapi_inbox.cli.records import record_commands

app = record_commands(LISTING_QUERIES)
app.add_typer(listings_refresh.app)
