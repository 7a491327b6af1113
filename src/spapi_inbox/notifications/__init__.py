"""Parsing notifications, with no check of who sent them. Ingest and `explain` share it."""
