"""Amazon SP-API notifications in, a trustworthy copy of every listing out."""

from importlib import import_module
from typing import TYPE_CHECKING

from spapi_inbox.runtime.errors import (
    BadInput,
    Conflict,
    CursorExpired,
    NotFound,
    Problem,
    Unavailable,
)

if TYPE_CHECKING:
    from spapi_inbox.admin.changes.page import ChangePage, RecordChange
    from spapi_inbox.admin.paging import Page
    from spapi_inbox.admin.python_api import Inbox
    from spapi_inbox.admin.records import Listing, Seller, SweepStatus
else:

    def __getattr__(name):
        """Import the API on first use: botocore and pydantic would slow down `--help`."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("spapi_inbox.admin.python_api"), name)


__all__ = [
    "BadInput",
    "ChangePage",
    "Conflict",
    "CursorExpired",
    "Inbox",
    "Listing",
    "NotFound",
    "Page",
    "Problem",
    "RecordChange",
    "Seller",
    "SweepStatus",
    "Unavailable",
]
