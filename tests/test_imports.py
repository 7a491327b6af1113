"""Importing every module also puts it in the coverage report, whether or not a test uses it."""

from importlib import import_module
from pkgutil import walk_packages

import pytest

import spapi_inbox
import spapi_inbox.cdk

pytestmark = pytest.mark.xdist_group("cdk")


@pytest.mark.parametrize("package", ["spapi_inbox", "infra"])
def test_every_module_can_be_imported(package):
    modules = walk_packages(import_module(package).__path__, f"{package}.")
    names = [module.name for module in modules if not module.name.endswith("__main__")]
    assert len(list(map(import_module, names))) > 10


@pytest.mark.parametrize("module", [spapi_inbox, spapi_inbox.cdk])
def test_a_lazy_module_has_only_the_names_that_it_exports(module):
    assert all(hasattr(module, name) for name in module.__all__)
    assert not hasattr(module, "Outbox")
