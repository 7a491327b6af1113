"""The `spapi-inbox` command."""
