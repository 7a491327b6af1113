"""The HTTP API: a thin face over `Inbox`."""
