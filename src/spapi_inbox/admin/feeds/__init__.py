"""Feeds that Amazon has finished, and their results."""
