"""What the wheel holds, and what works with none of the extras."""

import os
import subprocess
import sys
from zipfile import ZipFile

import pytest
from uv import find_uv_bin

from spapi_inbox.project import PACKAGE, ROOT

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["aws_cdk", "constructs", "jsii", "ministack", "uv"]))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def sources(folder):
    return {name for name in files(folder) if "__pycache__" not in name}


def without_extras(site, script):
    command = [sys.executable, "-B", "-c", WITHOUT_EXTRAS + script]
    variables = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run(command, cwd=site.parent, env=variables, capture_output=True, text=True)


def test_the_wheel_holds_the_package_with_its_data_and_the_cdk_app_and_nothing_else(site):
    app = {"app.py", "cdk.json", "package.json", "package-lock.json", "pyproject.toml", "uv.lock"}
    app |= {f"{part}/{name}" for part in ("functions", "infra") for name in sources(ROOT / part)}
    wanted = sources(PACKAGE) | {f"_project/{name}" for name in app}
    assert {"py.typed", "console/templates/layout.html", "console/static/console.css"} <= wanted

    packed = {name for name in files(site) if ".dist-info/" not in name}
    assert packed == {f"spapi_inbox/{name}" for name in wanted}


def test_the_wheel_has_the_command_and_the_licence(site):
    [info] = site.glob("*.dist-info")
    assert "spapi-inbox = spapi_inbox.cli.main:main" in (info / "entry_points.txt").read_text()
    assert (info / "licenses" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_no_module_needs_an_extra_to_be_imported(site):
    names = [name.removesuffix(".py") for name in sources(PACKAGE) if name.endswith(".py")]
    modules = [name.removesuffix("/__init__").replace("/", ".") for name in names]
    imports = [f"import spapi_inbox.{name}" for name in modules if not name.startswith("__")]
    done = without_extras(site, "\n".join([*imports, "print(spapi_inbox.__file__)"]))
    assert done.stdout.startswith(str(site)), done.stderr


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [("spapi_inbox", ["demo"], "local"), ("spapi_inbox.project", [], "cdk")],
)
def test_what_needs_an_extra_names_it_in_one_line(site, module, arguments, extra):
    run = f"runpy.run_module({module!r}, run_name='__main__')"
    done = without_extras(site, f"import runpy; sys.argv[1:] = {arguments}; {run}")
    [line] = done.stderr.splitlines()
    assert (done.returncode, f"needs the `{extra}` extra" in line) == (1, True)
