"""Listings: one record for each marketplace and SKU."""
