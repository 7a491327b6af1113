"""The user's view of a synced database, through the driver alone."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import psycopg

from spapi_inbox.events import FlatListing
from spapi_inbox.runtime.clock import iso

KEY = ("seller_id", "marketplace_id", "sku")


class Tables:
    def __init__(self, url):
        self.url = url
        self.is_sqlite = url.startswith("sqlite")

    def sql(self, statement):
        """The rows, with values as they are in JSON."""
        with closing(self.connect()) as connection:
            cursor = connection.execute(statement)
            names = [column[0] for column in cursor.description or ()]
            rows = cursor.fetchall() if names else []
            return [{n: self._json(n, v) for n, v in zip(names, row, strict=True)} for row in rows]

    def column(self, statement):
        return [value for row in self.sql(statement) for value in row.values()]

    def connect(self):
        if self.is_sqlite:
            return sqlite3.connect(self.url.removeprefix("sqlite:///"), isolation_level=None)
        return psycopg.connect(self.url, autocommit=True, client_encoding="UTF8")

    def names(self):
        if self.is_sqlite:
            return self.column("SELECT name FROM sqlite_master WHERE type = 'table'")
        return self.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema")

    def listings(self):
        """As `comparable` gives an export. The table of issues must agree with the column."""
        listings, issues = comparable(self.sql("SELECT * FROM spapi_listings")), {}
        for row in self.sql("SELECT * FROM spapi_listing_issues ORDER BY position"):
            own = {name: row[name] for name in row.keys() - {*KEY, "position", "_batch"}}
            issues.setdefault(tuple(row[name] for name in KEY), []).append(own)
        assert issues == {key: row["issues"] for key, row in listings.items() if row["issues"]}
        return listings

    def _json(self, name, value):
        if self.is_sqlite and name in _JSON_COLUMNS:
            return json.loads(value)
        if isinstance(value, datetime):
            return iso(value.timestamp())
        return str(value) if isinstance(value, Decimal) else value


def comparable(rows):
    fields = [*FlatListing.model_fields, "item"]
    return {tuple(row[name] for name in KEY): {name: row[name] for name in fields} for row in rows}


_JSON_COLUMNS = ("item", "issues", "attribute_names", "enforcements", "marketplaces")
