"""The pipeline as a construct for your own CDK app: `from spapi_inbox.cdk import SpapiInbox`."""

from importlib import import_module

from spapi_inbox.project import ROOT

__all__ = ["SpapiInbox"]

# Makes the files in infra/ submodules of this one, so that they need no top-level name.
__path__ = [str(ROOT / "infra")]

SpapiInbox = import_module(f"{__name__}.pipeline").SpapiInbox
