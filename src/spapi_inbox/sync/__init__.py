"""Keeps tables in the user's PostgreSQL or SQLite database equal to the copy."""
