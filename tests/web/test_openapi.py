import re

from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.project import ROOT
from spapi_inbox.web.errors import STATUSES
from spapi_inbox.web.openapi import document
from spapi_inbox.web.routes import operations

MANUAL = ROOT / "docs" / "http-api.md"


def test_the_committed_file_is_what_the_code_makes():
    fix = "Run: python -m spapi_inbox.web.openapi > docs/openapi.json"
    assert (ROOT / "docs" / "openapi.json").read_text() == document(), fix


def test_the_manual_has_every_route():
    documented = set(re.findall(r"^\| `([A-Z]+ /v1/[^`?]+)", MANUAL.read_text(), re.MULTILINE))
    plurals = "|".join(kind.flat.plural for kind in KINDS)
    routes = (f"{each.method} {each.path}" for each in operations(KINDS))
    assert documented == {re.sub(f"/({plurals})", "/{kind}", route) for route in routes}


def test_the_manual_has_every_error():
    documented = re.findall(r"^\| (\d{3}) \| `(\w+)`", MANUAL.read_text(), re.MULTILINE)
    assert documented == [(str(status.value), code) for code, status in STATUSES.items()]
