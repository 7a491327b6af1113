"""Deploy-time settings, as written in `spapi-inbox.toml`."""

from spapi_inbox.settings.file import load_settings
from spapi_inbox.settings.model import Settings

__all__ = ["Settings", "load_settings"]
