import os
import struct
import subprocess
import sys
import tomllib
from pathlib import PurePosixPath
from zipfile import ZipFile

import grimp
import pytest

from infra.bundle import API, PIPELINE, SERVICES, Target, build_bundle
from spapi_inbox.project import ROOT, cached

pytestmark = pytest.mark.xdist_group("cdk")

AARCH64 = 183  # in an ELF header
UNCHECKED_HASH = 1  # in a .pyc header
PYTHON_313 = 3571  # the magic number of its bytecode


@pytest.fixture(scope="module")
def for_aws():
    with ZipFile(build_bundle(Target.ARM64).path) as bundle:
        yield bundle


def test_the_bundle_for_aws_is_compiled_for_arm64(for_aws):
    [library] = [name for name in for_aws.namelist() if name.endswith(".so")]
    assert "cpython-313" in library
    assert for_aws.read(library)[18] == AARCH64


def test_the_bundle_has_the_locked_versions(for_aws):
    lock = tomllib.loads((ROOT / "uv.lock").read_text())
    locked = {f"{each['name'].replace('-', '_')}-{each['version']}" for each in lock["package"]}
    packed = {name.split(".dist-info")[0] for name in for_aws.namelist() if ".dist-info/" in name}
    assert any(name.startswith("aws_lambda_powertools-") for name in packed)
    assert packed <= locked


def test_the_bundle_has_no_command_console_simulator_or_cdk_code(for_aws):
    layers = ("admin/", "cli/", "console/", "local/", "web/", "cdk.")
    ours = tuple(f"spapi_inbox/{name}" for name in layers)
    theirs = ("infra/", "aws_cdk/", "flask/", "typer/", "rich/", "botocore/data/ec2/")
    assert "spapi_inbox/settings/model.py" in for_aws.namelist()
    assert not [name for name in for_aws.namelist() if name.startswith(ours + theirs)]


def test_the_apis_bundle_has_none_of_the_commands_code_or_libraries():
    with ZipFile(build_bundle(Target.ARM64, API).path) as bundle:
        names = bundle.namelist()
    ours = tuple(f"spapi_inbox/{name}/" for name in ("cli", "console", "local", "sync"))
    assert "spapi_inbox/admin/python_api.py" in names
    assert not [n for n in names if n.startswith((*ours, "typer/", "rich/", "flask/", "tomlkit/"))]


def test_every_handler_is_in_one_bundle():
    handlers = [file.stem for file in (ROOT / "functions").glob("[!_]*.py")]
    assert sorted(handlers) == sorted(PIPELINE.handlers + API.handlers)


@pytest.mark.parametrize("contents", [PIPELINE, API], ids=["pipeline", "api"])
def test_the_functions_import_only_what_their_bundle_holds(contents):
    graph = grimp.build_graph(
        "functions",
        "spapi_inbox",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    upstream = (graph.find_upstream_modules(f"functions.{name}") for name in contents.handlers)
    imported = set().union(*upstream) - sys.stdlib_module_names
    with ZipFile(build_bundle(Target.ARM64, contents).path) as bundle:
        files = [name for name in bundle.namelist() if name.endswith(".py")]
    held = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files}
    assert "spapi_inbox.wiring.services" in imported
    assert imported <= held


def test_every_module_has_bytecode_that_lambda_will_use(for_aws):
    if not build_bundle(Target.ARM64).has_bytecode:
        pytest.skip("Python 3.13 is not installed")
    for name in for_aws.namelist():
        if name.endswith(".py"):
            source = PurePosixPath(name)
            header = for_aws.read(f"{source.parent / '__pycache__' / source.stem}.cpython-313.pyc")
            assert struct.unpack_from("<H2xI", header) == (PYTHON_313, UNCHECKED_HASH)


def test_the_bundle_needs_nothing_from_outside_itself(tmp_path):
    with ZipFile(build_bundle(Target.HOST).path) as bundle:
        bundle.extractall(tmp_path)
    script = f"""
import importlib, pkgutil, boto3, spapi_inbox
for module in pkgutil.walk_packages(spapi_inbox.__path__, "spapi_inbox."):
    importlib.import_module(module.name)
for service in {SERVICES}:
    boto3.client(service, "us-east-1", aws_access_key_id="a", aws_secret_access_key="b")
"""
    variables = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
    subprocess.run([sys.executable, "-S", "-c", script], cwd=tmp_path, env=variables, check=True)


def test_a_build_is_reused_until_its_inputs_change_and_a_failed_one_never(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    builds = []

    def fail(folder):
        (folder / "half").touch()
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cached("kind", [b"a", b"b"], fail)
    first = cached("kind", [b"a", b"b"], builds.append)
    assert cached("kind", [b"a", b"b"], builds.append) == first
    assert cached("kind", [b"ab", b""], builds.append) != first
    assert len(builds) == 2
    assert not list(first.iterdir())
