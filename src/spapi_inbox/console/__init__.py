"""A web page on loopback, built on `Inbox` like the commands. Nothing public is deployed."""

from spapi_inbox.console.server import serving

__all__ = ["serving"]
