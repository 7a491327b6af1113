"""A web page on loopback, over the same functions as the commands. Nothing public is deployed."""

from spapi_inbox.console.server import serving

__all__ = ["serving"]
