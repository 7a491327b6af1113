"""The pipeline as a construct for your own CDK app: `from spapi_inbox.cdk import SpapiInbox`."""

from importlib import import_module
from typing import TYPE_CHECKING

from spapi_inbox.project import ROOT

__all__ = ["SpapiInbox"]

# Makes the files in infra/ submodules of this one, so that they need no top-level name.
__path__ = [str(ROOT / "infra")]

if TYPE_CHECKING:
    # Where the wheel keeps it. A checkout has no such folder.
    from spapi_inbox._project.infra.pipeline import SpapiInbox  # type: ignore
else:

    def __getattr__(name):
        """CDK takes seconds to import, and building the bundle does not need it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.pipeline"), name)
