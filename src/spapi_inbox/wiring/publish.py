"""The publisher, put together."""

from spapi_inbox.publish.stream import publish, report_lag

__all__ = ["publish", "report_lag"]
