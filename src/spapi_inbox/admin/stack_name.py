"""Which stack is meant. The commands and `Inbox.connect` both ask here."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from spapi_inbox.runtime.errors import BadInput

if TYPE_CHECKING:
    from spapi_inbox.settings import Settings

DEFAULT_CONFIG = Path("spapi-inbox.toml")
DEFAULT_STACK = "spapi-inbox"


def choose_stack(name: str | None, read_settings: "Callable[[], Settings | None]") -> str:
    """The name given, else SPAPI_INBOX_STACK, else the settings' `stack_name`, else the default."""
    if name == "":  # as from an unset variable, which must not select another stack
        raise BadInput("The stack's name is empty. Give one, or leave it out.")
    if name := name or os.environ.get("SPAPI_INBOX_STACK"):
        return name
    settings = read_settings()
    return settings.stack_name if settings else DEFAULT_STACK


def find_settings(config: Path | None) -> "Settings | None":
    """The named file, which must exist, or else the default file if there is one."""
    if config is None and not DEFAULT_CONFIG.exists():
        return None

    from spapi_inbox.settings import load_settings  # slow to import

    return load_settings(config or DEFAULT_CONFIG)
